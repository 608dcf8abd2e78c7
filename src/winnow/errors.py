"""The errors that reach a user as a message instead of a traceback."""

import errno
import os
import re
from pathlib import Path

NOT_UTF8 = "this is not UTF-8 text. Save the file again as UTF-8 (in Excel, as CSV UTF-8)."
FULL_DISK = "the disk is full. Make room and run again; what has finished is kept."
MOVE_CACHES = (
    "Caches and downloads go to your home folder by default. Set XDG_CACHE_HOME to a folder that "
    "you can write."
)


class WinnowError(Exception):
    """Something that the user can mend. The message names the place and the cure."""


class InfrastructureError(WinnowError):
    """One attempt could not be run or judged, through no fault of the agent."""


def strip_control_chars(text: str) -> str:
    """Replace control characters, so that text from a log cannot steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def explain(error: Exception) -> str:
    if says_disk_is_full(error):
        return FULL_DISK
    return unwritable_cache(error) or str(error)


def unwritable_cache(error: BaseException | None) -> str | None:
    """The message for an error that came of writing to the user's cache folder, if it did."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    caches = Path(os.path.expanduser(caches))  # noqa: PTH111 (Path's raises if there is no home)
    refusals = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR)
    while error:
        if isinstance(error, OSError) and error.errno in refusals and error.filename:
            path = Path(str(error.filename))
            if path.is_relative_to(caches) or caches.is_relative_to(path):
                return f"{path} cannot be written: {error.strerror}. {MOVE_CACHES}"
        error = error.__cause__
    return None


def says_disk_is_full(error: Exception) -> bool:
    """Whether an error's text says so. Some libraries wrap the system's error in their own."""
    said = f"{error} {error.__context__}"
    return any(os.strerror(code) in said for code in (errno.ENOSPC, errno.EDQUOT))


RECOVERY = "Delete the file, then run `winnow restore` to bring it back, or the study to remake it."
