"""Let pytest collect and run the tests of a module that is only in memory."""

import inspect
import unittest
from collections.abc import Callable, Generator
from functools import wraps
from importlib import import_module
from types import ModuleType
from typing import Any

import pytest

# Nothing that the code can write is read: no conftest.py, no settings, and no plugins.
_OPTIONS = "--noconftest -c /dev/null --rootdir /lent --assert=plain --capture=sys --tb=no -x"
_UNUSED = "cacheprovider stepwise faulthandler junitxml pastebin doctest setuponly setupplan"


def run(folder: str, load: Callable[[], ModuleType], expected: list[str]) -> str | None:
    """Return why the tests fail, or None. `load` is called once pytest has started."""
    plugin = _Plugin(load)
    start = pytest.main
    # A script's own call would run only some of the tests, or hide their result.
    vars(pytest)["main"] = vars(unittest)["main"] = lambda *_, **__: _Passed()
    _make_runners_raise()
    unused = [f"-pno:{name}" for name in _UNUSED.split()]
    status = start([*_OPTIONS.split(), *unused, f"{folder}/tests.py"], [plugin])
    if plugin.failure or status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        return plugin.failure or f"pytest ended with {status!r}"
    return next((f"{name} was not run" for name in expected if name not in plugin.ran), None)


def _make_runners_raise() -> None:
    """Fail the tests if a suite that they run themselves fails, which unittest would only print."""
    run_suite = unittest.TextTestRunner.run

    def run_and_check(runner: Any, suite: Any) -> Any:
        result = run_suite(runner, suite)
        for test, trace in (*result.failures, *result.errors):
            raise AssertionError(f"{test.id()}: {trace.strip().splitlines()[-1]}")
        return result

    unittest.TextTestRunner.run = run_and_check  # type: ignore[method-assign, assignment]


class _Passed(int):
    """Stands for the exit code of `pytest.main`, and for what `unittest.main` returns."""

    result = unittest.TestResult()


class _Plugin:
    def __init__(self, load: Callable[[], ModuleType]) -> None:
        self._load = load
        self.failure: str | None = None
        self.ran: set[str] = set()

    def pytest_pycollect_makemodule(self, module_path: Any, parent: Any) -> pytest.Module:
        collector = pytest.Module.from_parent(parent, path=module_path)
        collector.obj = self._load()
        return collector

    def pytest_runtest_setup(self, item: Any) -> None:
        """Await an `async` test of a plain `TestCase`, which unittest would pass unrun."""
        is_case = isinstance(item.instance, unittest.TestCase)
        awaits = isinstance(item.instance, unittest.IsolatedAsyncioTestCase)
        if is_case and not awaits and inspect.iscoroutinefunction(test := item.obj):
            item.obj = wraps(test)(lambda: import_module("asyncio").run(test()))

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, Any, Any]:
        if inspect.iscoroutinefunction(test := pyfuncitem.obj):
            pyfuncitem.obj = lambda **fixtures: import_module("asyncio").run(test(**fixtures))
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, Any]:
        report = yield
        self.ran.update(node.name.partition("[")[0] for node in item.listchain())
        if report.failed and not self.failure:
            problem = call.excinfo.exconly() if call.excinfo else report.longrepr
            self.failure = f"{item.name}: {problem}"
        return report
