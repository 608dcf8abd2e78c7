"""The `Sandbox` and `Machine` protocols, and the values that pass in and out of them."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

Kind = Literal["file", "directory", "symlink", "hardlink"]
Limit = Literal["time", "memory", "output", "files"]


@dataclass(frozen=True)
class Entry:
    """One name on a disk. A link's `data` is its target; a hard link's is on the same disk."""

    kind: Kind
    mode: int
    data: bytes = b""


@dataclass(frozen=True)
class Peer:
    """Another host, with a disk of its own."""

    entries: Mapping[str, Entry]
    disk_bytes: int


@dataclass(frozen=True)
class Extras:
    """What a machine has besides its disk."""

    peers: Mapping[str, Peer] = field(default_factory=dict)  # by the name that ssh and scp know
    # Files of the disk that are deleted at the start, each with the process that holds it open.
    held: Mapping[str, str] = field(default_factory=dict)
    python: bool = False  # `python3` must be there
    folders: Mapping[str, Path] = field(default_factory=dict)  # the host's, read-only, by mount


PLAIN = Extras()


@dataclass(frozen=True)
class Disk:
    """A disk as read from outside, once nothing runs on it. Paths are absolute."""

    entries: Mapping[str, Entry]
    freed_bytes: int
    # False if it holds what `entries` cannot describe: a sparse or special file, an
    # unprintable name, or too many or too deeply nested names.
    complete: bool = True
    held: Mapping[str, int] = field(default_factory=dict)  # the bytes that are still held open
    peers: Mapping[str, "Disk"] = field(default_factory=dict)


@dataclass(frozen=True)
class CommandResult:
    """The result of a command. If a `limit` stopped it, it has no exit code."""

    output: str
    exit_code: int | None
    limit: Limit | None = None


class Machine(Protocol):
    """One running sandbox. Files last, and background processes pause, between commands."""

    def run(self, command: str) -> CommandResult:
        """Run a shell command. Passing a limit shuts the machine down."""

    def finish(self) -> Disk:
        """End every process, then read the disk."""


class Sandbox(Protocol):
    def boot(
        self, entries: Mapping[str, Entry], disk_bytes: int, home: str, extras: Extras = PLAIN
    ) -> AbstractContextManager[Machine]:
        """Start a machine whose only writable filesystem holds `entries`, working in `home`."""
