"""A sandbox's processes, seen from outside through its own /proc."""

import os
import signal
import time
from contextlib import ExitStack, suppress

from winnow.sandbox.descriptors import kill, own

_DYING_SECONDS = 2


class Processes:
    def __init__(self, proc: int) -> None:
        self._proc = proc

    def resident_bytes(self) -> int:
        sizes = (self._read(pid, "statm").split()[1:2] for pid in self._ids())
        return sum(int(pages) for size in sizes for pages in size) * os.sysconf("SC_PAGE_SIZE")

    def freeze(self, seconds: float) -> bool:
        """Stop all but process 1, since nobody watches them until the next command."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            states = {pid: self._state(pid) for pid in self._ids() if pid != "1"}
            for pid in states:
                self._signal(pid, signal.SIGSTOP)
            # One that has just gone may have left a child.
            if not {b"R", b"S", b""} & set(states.values()):
                return True
            time.sleep(0.001)
        return False

    def thaw(self) -> None:
        for pid in self._ids():
            if pid != "1":
                self._signal(pid, signal.SIGCONT)

    def bytes_held(self, pid: int) -> int:
        """Measure the file at a process's descriptor 3, after giving a dying process time to go."""
        deadline = time.monotonic() + _DYING_SECONDS
        while self._state(str(pid)) in (b"R", b"D") and time.monotonic() < deadline:
            time.sleep(0.001)
        try:
            return 512 * os.stat(f"{pid}/fd/3", dir_fd=self._proc).st_blocks
        except (FileNotFoundError, ProcessLookupError):
            return 0
        except PermissionError:  # what has died but was not waited for belongs to root
            if self._state(str(pid)) in (b"Z", b""):
                return 0
            raise

    def _ids(self) -> list[str]:
        return [name for name in os.listdir(self._proc) if name.isdigit()]  # noqa: PTH208

    def _state(self, pid: str) -> bytes:
        return self._read(pid, "stat").rpartition(b") ")[2][:1]

    def _read(self, pid: str, name: str) -> bytes:
        with suppress(OSError), ExitStack() as stack:  # it has just exited
            return os.read(
                own(stack, os.open(f"{pid}/{name}", os.O_RDONLY, dir_fd=self._proc)), 512
            )
        return b""

    def _signal(self, pid: str, number: int) -> None:
        with suppress(OSError), ExitStack() as stack:
            kill(own(stack, os.open(pid, os.O_RDONLY, dir_fd=self._proc)), number)
