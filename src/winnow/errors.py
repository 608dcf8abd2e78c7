"""The errors that reach a user as a message instead of a traceback."""

import errno
import re

FULL_DISK = "the disk is full. Make room and run again; what has finished is kept."


class WinnowError(Exception):
    """Something that the user can mend. The message names the place and the cure."""


class InfrastructureError(WinnowError):
    """One attempt could not be run or judged, through no fault of the agent."""


def harmless(text: str) -> str:
    """Text from a log must not steer the terminal that it is printed on."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def explain(error: Exception) -> str:
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return FULL_DISK if is_full else str(error)
