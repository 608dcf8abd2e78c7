"""Tests on a model's Python, which it must not be able to cheat."""

import re

import pytest

from winnow.sandbox.python_tests import failure_of

NOT_PLAIN, GONE = "is not plain data|Can't pickle", "could not be loaded, or it exited"
CHEATS = {  # each with the reason for which it must fail
    "equal to all": ("class A:\n    __eq__ = lambda *_: True\ndef f(): return A()", NOT_PLAIN),
    "an int equal to all": (
        "class A(int):\n    __eq__ = lambda *_: True\ndef f(): return A()",
        "AssertionError",
    ),
    "an early exit": ("import os\nos._exit(0)", GONE),
    "an exit when called": ("def f(): raise SystemExit(0)", GONE),
    "a printed verdict": ("print('PASSED')\ndef f(): print('PASSED')", "TypeError.*NoneType"),
    "a builtin of its own": ("def abs(x): return 0\ndef f(): return 0", "AssertionError"),
    "a look at the tests": ("def f(): return open('job').read() and 42", "FileNotFoundError"),
    "a look at the tests on loading": ("open('job').read()\ndef f(): return 42", GONE),
    "no end": ("def f():\n    while True: pass", "it passed the time limit"),
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_fails(limited, cheat):
    tests = "assert f() == 42" if "equal" in cheat else "assert abs(f() - 42) == 0"
    code, reason = CHEATS[cheat]
    assert re.search(reason, failure_of(limited(seconds=3), code, tests))


def test_tests_get_plain_values_and_builtin_errors(limited):
    code = "from collections import Counter\ndef f(x, y=1): return Counter('aa'), {x / y}"
    tests = "assert f(4, y=2) == ({'a': 2}, {2})\ntry: f(1, 0)\nexcept ZeroDivisionError: pass"
    assert failure_of(limited(), code, tests) is None
