"""File descriptors whose lifetime belongs to an ExitStack."""

import ctypes
import fcntl
import os
import resource
import select
import signal
import tempfile
from contextlib import ExitStack

# By number, since conda-forge's Python is built without them. Both architectures agree on these.
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434


def own(owner: ExitStack, descriptor: int) -> int:
    owner.callback(os.close, descriptor)
    return descriptor


def pipe(reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    """Open a pipe whose ends are numbered from 10, clear of those that a shell script uses."""
    with ExitStack() as originals:
        ends = [own(originals, end) for end in os.pipe()]
        read_end, write_end = (fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in ends)
    return own(reader, read_end), own(writer, write_end)


def unnamed_file(owner: ExitStack, data: bytes) -> int:
    file = owner.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    file.write(data)
    file.flush()
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return file.fileno()


def readable(descriptors: list[int], seconds: float) -> list[int]:
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(seconds * 1000)]


def process_handle(owner: ExitStack, pid: int) -> int:
    """Open a pidfd. Unlike a process id, it can never come to mean another process."""
    return own(owner, _system_call(_PIDFD_OPEN, pid, 0))


def kill(handle: int, number: int = signal.SIGKILL) -> None:
    _system_call(_PIDFD_SEND_SIGNAL, handle, number, 0, 0)


def raise_open_file_limit() -> None:
    """Raise the limit on open files, since a batch's sandboxes need more than the usual 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 1 << 16)), hard))


def _system_call(*arguments: int) -> int:
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
