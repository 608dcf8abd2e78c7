"""The process that holds the model's code."""

import builtins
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


def _load(code: str, read_line: Callable[..., str]) -> ModuleType:
    """Run the code as the module `solution`. Its `input` is the tests', which may fake it."""
    if "async" in code:
        let_asyncio_start()
    vars(builtins)["input"] = read_line
    module = sys.modules["solution"] = ModuleType("solution")
    exec(compile(code, "solution.py", "exec"), vars(module))
    return module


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
