"""What every sandbox offers."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

Limit = Literal["time", "memory", "output", "files"]


@dataclass(frozen=True)
class Entry:
    """One name on a disk. A link's `data` is its target; a hard link's is on the same disk."""

    kind: Literal["file", "directory", "symlink", "hardlink"]
    mode: int
    data: bytes = b""


@dataclass(frozen=True)
class Disk:
    """A disk as read from outside, once nothing runs on it. Paths are absolute."""

    entries: Mapping[str, Entry]
    freed_bytes: int
    # False if it holds what `entries` cannot describe: a sparse or special file, an
    # unprintable name, or too many or too deeply nested names.
    complete: bool = True


@dataclass(frozen=True)
class CommandResult:
    """`limit` names what stopped the command; it then has no exit code."""

    output: str
    exit_code: int | None
    limit: Limit | None = None


class Machine(Protocol):
    """One running sandbox. Files and background processes last from command to command."""

    def run(self, command: str) -> CommandResult:
        """Run a shell command. Passing a limit shuts the machine down."""

    def finish(self) -> Disk:
        """End every process, then read the disk."""


class Sandbox(Protocol):
    def boot(
        self, entries: Mapping[str, Entry], disk_bytes: int, home: str
    ) -> AbstractContextManager[Machine]:
        """Start a machine whose only writable filesystem holds `entries`, working in `home`."""
