"""Start the two processes, run the tests in one of them, and report the verdict."""

import builtins
import ctypes
import json
import os
import re
import sys
from collections import UserDict
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import IO, Any, NoReturn

from . import solution
from .channel import GONE, Channel

_SET_DUMPABLE = 4
_PYTEST_FOLDER = "/lent"


def main() -> None:
    del sys.path[0]  # the code can write to this folder
    (heard, asked), (answered, told) = os.pipe(), os.pipe()
    if os.fork() == 0:
        try:
            os.close(asked)
            for descriptor in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
            solution.serve(os.fdopen(heard, "rb"), os.fdopen(told, "wb"))
        finally:
            os._exit(1)
    os.close(told)
    os.close(heard)
    ctypes.CDLL(None).prctl(_SET_DUMPABLE, 0, 0, 0, 0)  # or the code could read this memory
    with _opened("job", os.O_RDONLY, "r") as file:
        job = json.load(file)
    _Tests(job, os.fdopen(answered, "rb"), os.fdopen(asked, "wb")).run()


def _opened(name: str, flags: int, mode: str) -> IO[str]:
    """Open a file and delete it, which puts it out of the code's reach."""
    file = os.fdopen(os.open(name, flags), mode, encoding="utf-8", errors="replace")
    os.unlink(name)  # noqa: PTH108, since pathlib is slow to import
    return file


class _Tests:
    def __init__(self, job: dict[str, Any], incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._job, self._plan = job, job["plan"]
        self._channel = Channel(incoming, outgoing, True, self._end)
        self._unused_after = -1  # the count of requests at which the tests have not used the code
        self._defined: set[str] = set()  # by the code

    def run(self) -> NoReturn:
        sys.stdout = sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", errors="replace")
        if "async" in self._job["tests"].lower():
            solution.let_asyncio_start()
        failure = None
        if self._plan["needs_pytest"]:
            sys.path.append(_PYTEST_FOLDER)
            from . import with_pytest

            failure = with_pytest.run(_PYTEST_FOLDER, self._run_script, self._plan["collected"])
        else:
            self._run_script()
        if not failure and self._channel.requests == self._unused_after:
            failure = "AssertionError: the tests called no function of the code"
        self._end(failure)

    def _end(self, failure: str | None) -> NoReturn:
        remark = f" ({self._channel.remark})" if self._channel.remark else ""
        verdict = " ".join(failure.split())[:200] + remark[:200] if failure else self._job["proof"]
        print(verdict, file=self._verdict, flush=True)
        os._exit(0)

    def _run_script(self) -> ModuleType:
        """Run the tests as a script, and return a module with what pytest is then to collect."""
        os.close(os.open("ready", os.O_CREAT))
        self._verdict = _opened("verdict", os.O_WRONLY, "w")  # it waits until the clock runs
        print("started", file=self._verdict, flush=True)
        script = sys.modules["__main__"] = ModuleType("__main__")
        names = vars(script)
        names["__file__"], sys.argv = "tests.py", ["tests.py"]
        if "thread" in self._job["tests"].lower():  # an error in a thread would only be printed
            threading = import_module("threading")
            vars(threading)["excepthook"] = lambda it: self._end(self._described(it.exc_value))
        try:
            code = self._bring_in_the_code(names)
            given = dict(names)
            try:
                lacking = set(self._plan["data_classes"]) - self._defined
                scope = _Sharing(names, lacking, partial(self._give, code)) if lacking else names
                exec(compile(self._job["tests"], "tests.py", "exec"), names, scope)
            except SystemExit as ending:
                if ending.code:
                    raise
            if self._plan["calls_check"]:
                names["check"](names[self._job["entry_point"]])
        except BaseException as error:
            self._end(self._described(error))
        collected = ModuleType("tests")
        for name, value in names.items():
            is_own = value is not given.get(name) and not self._channel.owns(value)
            if is_own and name not in self._plan["not_collected"]:
                setattr(collected, name, value)
        return collected

    def _bring_in_the_code(self, names: dict[str, Any]) -> Any:
        """Define the names of the code that the tests mention, but none that tests rely on."""
        try:
            code = self._channel.accept()(self._job["code"], lambda *prompt: input(*prompt), _read)
        except Exception as error:
            self._end(f"{GONE}: {type(error).__name__}: {error}")
        defined = self._defined = {name for name in dir(code) if not name.startswith("__")}
        mentioned = defined & set(re.findall(r"\w+", self._job["tests"]))
        modules = mentioned & set(self._plan["modules"])
        replaced = mentioned & set(self._plan["builtins_under_test"])
        wanted = (mentioned - modules - set(vars(builtins))) | (
            replaced if len(replaced) == 1 else set()
        )
        names |= {name: import_module(name) for name in modules}
        names |= {name: getattr(code, name) for name in sorted(wanted)}
        exec(self._job["setup"], names)
        if entry_point := self._job["entry_point"]:
            names[entry_point] = getattr(code, entry_point)
        sys.modules["solution"] = _module_for(code, sorted(wanted))
        variables = {it for it in wanted & set(self._plan["free_names"]) if not callable(names[it])}
        if changing := variables - set(re.findall(r"\w+", self._job["setup"])):
            names["__builtins__"] = _Variables(code, changing)
            for name in changing:
                del names[name]
        self._unused_after = -1 if variables else self._channel.requests
        return code

    def _give(self, code: Any, name: str, value: type) -> None:
        """Define a name in the code, which does not count as a use of it."""
        is_unused = self._channel.requests == self._unused_after
        setattr(code, name, value)
        if is_unused:
            self._unused_after = self._channel.requests

    def _described(self, error: BaseException) -> str:
        """Name an error, and the last line of the tests that it passed through."""
        line, trace = "", error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == "tests.py":
                line = f", at line {trace.tb_lineno} of the tests"
            trace = trace.tb_next
        return f"{type(error).__name__}: {error}"[:160].removesuffix(": ") + line


def _read(one_line: bool, size: int) -> str:
    return sys.stdin.readline(size) if one_line else sys.stdin.read(size)


class _Sharing(UserDict[str, Any]):
    """The tests' global names. Some classes, such as `ListNode`, are given to the code too."""

    def __init__(self, names: dict[str, Any], shared: set[str], give: Any) -> None:
        self.data, self._shared, self._give = names, shared, give

    def __setitem__(self, name: str, value: Any) -> None:
        self.data[name] = value
        if name in self._shared and isinstance(value, type):
            self._give(name, value)


class _Variables(dict[str, Any]):
    """The builtins, and the code's global variables, which are read afresh as calls change them."""

    def __init__(self, code: Any, variables: set[str]) -> None:
        super().__init__(vars(builtins))
        self._code, self._variables = code, variables

    def __getitem__(self, name: str) -> Any:
        return getattr(self._code, name) if name in self._variables else vars(builtins)[name]


def _module_for(code: Any, public: list[str]) -> ModuleType:
    """Return what `import solution` gives the tests."""

    class Solution(ModuleType):
        __all__ = public

        def __getattr__(self, name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            return getattr(code, name)

        def __setattr__(self, name: str, value: Any) -> None:
            setattr(code, name, value)

        def __delattr__(self, name: str) -> None:
            delattr(code, name)

    return Solution("solution")
