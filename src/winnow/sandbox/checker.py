"""Test some Python. This script runs inside the sandbox, and uses the standard library alone.

The code runs in a process that is forked before the tests are read, and only plain data passes
between the two. So it cannot see the tests, end them early, or return an object that equals all.
"""

import builtins
import ctypes
import io
import json
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

_SET_DUMPABLE = 4
_PLAIN: tuple[type, ...] = (bool, int, float, str, bytes)


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in (("builtins", "complex"), ("builtins", "range")):
            return getattr(builtins, name)
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def _plain(value: Any) -> Any:
    """Convert a value to builtin types: a Counter becomes a dict, and a named tuple a tuple."""
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    for kind in (list, tuple, set, frozenset):
        if isinstance(value, kind):
            return kind(map(_plain, value))
    return next((kind(value) for kind in _PLAIN if isinstance(value, kind)), value)


def _send(stream: IO[bytes], value: Any) -> None:
    data = pickle.dumps(value, 5)
    stream.write(len(data).to_bytes(8, "big") + data)
    stream.flush()


def _receive(stream: IO[bytes]) -> Any:
    return _DataOnly(io.BytesIO(stream.read(int.from_bytes(stream.read(8), "big")))).load()


def _serve(calls: IO[bytes], answers: IO[bytes]) -> None:
    names: dict[str, Any] = {"__name__": "solution"}
    exec(_receive(calls), names)
    _send(answers, [name for name, value in names.items() if callable(value)])
    while True:
        name, arguments, keywords = _receive(calls)
        try:
            _send(answers, (None, _plain(names[name](*arguments, **keywords))))
        except Exception as error:
            _send(answers, (type(error).__name__, str(error)))


def _test(job: dict[str, str], calls: IO[bytes], answers: IO[bytes]) -> None:
    called = []

    def proxy(name: str) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            called.append(name)
            _send(calls, (name, _plain(arguments), _plain(keywords)))
            raised, value = _receive(answers)
            if raised is None:
                return value
            kind = getattr(builtins, raised, None)
            known = isinstance(kind, type) and issubclass(kind, Exception)
            raise (kind if known else RuntimeError)(value)  # type: ignore[misc]

        return call

    _send(calls, job["code"])
    names: dict[str, Any] = {n: proxy(n) for n in _receive(answers) if not hasattr(builtins, n)}
    names["__name__"] = "tests"
    exec(job["setup"], names)
    if job["entry_point"]:
        names[job["entry_point"]] = proxy(job["entry_point"])
    given = dict(names)
    exec(job["tests"], names)
    for name, value in list(names.items()):
        if value is not given.get(name):
            _run_if_a_test(name, value, names.get(job["entry_point"]) if not called else None)
    if not called:
        raise AssertionError("the tests called no function of the code")


def _run_if_a_test(name: str, value: Any, candidate: Any) -> None:
    """Run a value if it is a test in the style of pytest, unittest or HumanEval."""
    if isinstance(value, type) and hasattr(value, "assertEqual"):
        for method in filter(lambda method: method.startswith("test"), dir(value)):
            value(method).debug()
    elif name.startswith("test") and callable(value):
        value()
    elif name == "check" and candidate:
        value(candidate)


def main(file: Path) -> None:
    (heard, asked), (answered, told) = os.pipe(), os.pipe()
    if os.fork() == 0:
        try:
            os.close(asked)
            for descriptor in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
            _serve(os.fdopen(heard, "rb"), os.fdopen(told, "wb"))
        finally:
            os._exit(1)
    os.close(told)
    ctypes.CDLL(None).prctl(_SET_DUMPABLE, 0, 0, 0, 0)  # or the code could read this memory
    job = json.loads(file.read_bytes())
    file.unlink()
    print("started", flush=True)
    try:
        _test(job, os.fdopen(asked, "wb"), os.fdopen(answered, "rb"))
    except EOFError:
        sys.exit("the code could not be loaded, or it exited")
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}"[:200])
    print(job["proof"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
