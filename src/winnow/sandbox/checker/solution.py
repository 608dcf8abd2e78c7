"""The process that holds the model's code."""

import builtins
import io
import os
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import IO, Any

from .channel import Channel


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    channel = Channel(incoming, outgoing, False, lambda _: os._exit(1))
    sys.stdout, sys.stderr = channel.printed
    channel.offer(_load)


def _load(code: str, read_line: Callable[..., str], read: Callable[[bool, int], str]) -> ModuleType:
    """Run the code as the module `solution`. Its input is the tests', which may fake it."""
    if "async" in code:
        let_asyncio_start()
    vars(builtins)["input"] = read_line
    sys.stdin = _Input(read)
    module = sys.modules["solution"] = ModuleType("solution")
    exec(compile(code, "solution.py", "exec"), vars(module))
    return module


class _Input(io.TextIOBase):
    """The standard input of the tests. `read` takes whether to read one line, and the size."""

    def __init__(self, read: Callable[[bool, int], str]) -> None:
        self._read, self.buffer = read, sys.stdin.buffer

    def read(self, size: int | None = -1) -> str:
        return self._read(False, -1 if size is None else size)

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        return self._read(True, size)


def let_asyncio_start() -> None:
    """Give the event loop a pipe to wake itself with, since the sandbox allows no sockets."""
    vars(import_module("socket"))["socketpair"] = lambda: tuple(map(_PipeEnd, os.pipe()))


class _PipeEnd:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def fileno(self) -> int:
        return self._descriptor

    def setblocking(self, blocking: bool) -> None:
        os.set_blocking(self._descriptor, blocking)

    def recv(self, size: int) -> bytes:
        return os.read(self._descriptor, size)

    def send(self, data: Any) -> int:
        return os.write(self._descriptor, data)

    def close(self) -> None:
        os.close(self._descriptor)
