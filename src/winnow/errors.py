"""The errors that reach a user as a message instead of a traceback."""

import errno
import os
import re

NOT_UTF8 = "this is not UTF-8 text. Save the file again as UTF-8 (in Excel, as CSV UTF-8)."
FULL_DISK = "the disk is full. Make room and run again; what has finished is kept."


class WinnowError(Exception):
    """Something that the user can mend. The message names the place and the cure."""


class InfrastructureError(WinnowError):
    """One attempt could not be run or judged, through no fault of the agent."""


def strip_control_chars(text: str) -> str:
    """Replace control characters, so that text from a log cannot steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def explain(error: Exception) -> str:
    return FULL_DISK if says_disk_is_full(error) else str(error)


def says_disk_is_full(error: Exception) -> bool:
    """Whether an error's text says so. Some libraries wrap the system's error in their own."""
    said = f"{error} {error.__context__}"
    return any(os.strerror(code) in said for code in (errno.ENOSPC, errno.EDQUOT))


RECOVERY = "Delete the file, then run `winnow restore` to bring it back, or the study to remake it."
