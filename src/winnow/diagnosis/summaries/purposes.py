"""What the steps of a shell command are for, in the words that name a basin."""

import re
from collections.abc import Iterable
from functools import lru_cache

from winnow.diagnosis.summaries.steps import program

_PROGRAMS = {
    "delete": "rm rmdir unlink shred",
    "empty": "truncate",
    "compress": "gzip pigz bzip2 xz lzma lz4 zstd tar zip compress",
    "unpack": "gunzip bunzip2 unxz unzstd unzip uncompress",
    "set permissions": "chmod chown chgrp chattr setfacl",
    "move": "mv",
    "stop process": "kill pkill killall",
    "copy": "cp dd scp rsync",
    "list": "ls find",
    "measure": "df du wc",
    "read": "cat less head tail grep",
}
_PURPOSE = {name: purpose for purpose, names in _PROGRAMS.items() for name in names.split()}
# Options that turn a program to another purpose.
_TURNED = {
    "unpack": re.compile(r"tar (-\w*x|.*--extract)|(gzip|pigz|bzip2|xz|zstd) (-\w*d|.*--decomp)"),
    "list": re.compile(r"tar (-\w*t|.*--list)|unzip -\w*l"),
    "move": re.compile(r"rsync .*--remove-source-files"),
    "stop process": re.compile(r"fuser -\w*k"),
}
_SPELLED_OUT = re.compile(r"(empty|move|resize) with (.+)")  # as `shell_steps` writes them
_CHANGES_NOTHING = {None, "copy", "list", "measure", "read"}


def changes(steps: Iterable[str]) -> list[str]:
    """The steps that change or remove what exists, each named once, as "delete (rm)" is."""
    found = _purposes(steps)
    return [*dict.fromkeys(name for why, name in found.values() if why not in _CHANGES_NOTHING)]


def step_names(steps: Iterable[str]) -> dict[str, str]:
    """Name a summary's steps by purpose and program, or by program where no purpose is known."""
    return {step: name for step, (_, name) in _purposes(steps).items()}


def _purposes(steps: Iterable[str]) -> dict[str, tuple[str | None, str]]:
    """Each step's purpose and name. Some depend on the other steps."""
    found = {step: _purpose(step) for step in steps}
    if "delete" in found and (finds := [step for step in found if program(step) == "find"]):
        found |= dict.fromkeys([*finds, "delete"], ("delete", "find"))
    if any(purpose in ("delete", "empty", "move") for purpose, _ in found.values()):
        found |= {s: ("unlock", way) for s, (why, way) in found.items() if why == "set permissions"}
    return {
        step: (purpose, f"{purpose} ({way})" if purpose not in (None, way) else way)
        for step, (purpose, way) in found.items()
    }


@lru_cache(maxsize=20_000)
def _purpose(step: str) -> tuple[str | None, str]:
    if spelled := _SPELLED_OUT.fullmatch(step):
        return spelled[1], spelled[2]
    name = program(step)
    turned = (purpose for purpose, options in _TURNED.items() if options.match(step))
    return next(turned, _PURPOSE.get(name)), name
