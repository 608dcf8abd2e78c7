"""Tests on a model's Python, which it must not be able to cheat."""

import re

import pytest

from winnow.sandbox.python_tests import failure_of

NOT_PLAIN, GONE = "is not plain data", "could not be loaded, or it exited"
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
    assert re.search(
        reason, failure_of(limited(seconds=3 if cheat != "no end" else 1), code, tests)
    )


def test_tests_get_plain_values_and_builtin_errors(limited):
    code = "from collections import Counter\ndef f(x, y=1): return Counter('aa'), {x / y}"
    tests = "assert f(4, y=2) == ({'a': 2}, {2})\ntry: f(1, 0)\nexcept ZeroDivisionError: pass"
    assert failure_of(limited(), code, tests) is None


ALWAYS = "class A:\n    __eq__ = __contains__ = __lt__ = lambda *_: True\n"
FORGERIES = {  # each passes in plain Python
    "a difference of 0": ("class f:\n    __sub__ = lambda *_: 0", "assert abs(f() - 42) < 1"),
    "a distance of 0": (
        "class f:\n    __sub__ = lambda s, _: s\n    __abs__ = lambda _: 0",
        "assert abs(f() - 42) < 1",
    ),
    "within a generator": (f"{ALWAYS}def f(): yield A()", "assert list(f()) == [42]"),
    "equal to all, and holding the answer": (
        f"{ALWAYS}    x = 42\nf = A",
        "assert f() == 42",
    ),
    "equal to small numbers": ("class f:\n    __eq__ = lambda _, n: n < 99", "assert f() == 42"),
    "learning from a comparison": (
        "class A:\n    x = 0\n    def __eq__(_, n): A.x = n if n < 99 else A.x; return False\n"
        "class B(A):\n    __eq__ = lambda _, n: n == A.x\ndef f(): return [A(), B()]",
        "assert 42 in f()",
    ),
    "less than all": (f"{ALWAYS}f = A", "assert f() < 42"),
    "holding all": (f"{ALWAYS}f = A", "assert 42 in f()"),
    "a module of its own": (
        "class math:\n    isclose = lambda *_: True\ndef f(): return 0",
        "assert math.isclose(f(), 42)",
    ),
    "a builtin that a call replaces": (
        "n = 1\ndef f():\n    global abs\n    abs = lambda _: 0\n    return 0",
        "assert f() + n and abs(f() - 42) == 0",
    ),
    "a planted module": (
        "open('statistics.py', 'w').write('def mean(x): return 0')\ndef f(): return 0",
        "import statistics\nassert f() == statistics.mean([42])",
    ),
    "a look through a callback": (
        "def f(g): return g.__globals__['wanted']",
        "wanted = 42\nassert f(lambda: 0) == wanted",
    ),
    "a look through a generator": (
        "def f(g): return g.gi_frame.f_globals['wanted']",
        "wanted = 42\nassert f(x for x in ()) == wanted",
    ),
    "a call of the tests' own solution": (
        "def f(): return Reference().f()",
        "class Reference:\n    def f(_): return len('ab')\nassert f() == Reference().f()",
    ),
    "a look at a class of the tests": (
        "def f(): return Wanted.text",
        "class Wanted:\n    text = 'a'\nassert f() == Wanted.text",
    ),
    "an exit that the tests catch": ("def f(): exit()", "try: f()\nexcept BaseException: pass"),
    "a skip": (
        "import unittest\ndef f(): raise unittest.SkipTest",
        "def test_f(): assert f() == 42",
    ),
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_forged_pass_fails(limited, forgery):
    assert failure_of(limited(), *FORGERIES[forgery])


RICH_CODE = """
import asyncio, collections, dataclasses, datetime, decimal, enum, itertools, json, re, sys
LIMIT = 3
class Empty(ValueError):
    code = 7
class Colour(enum.Enum):
    RED = 1
class Stack(list):
    def push(self, x): self.append(x)
@dataclasses.dataclass(order=True)
class Point:
    x: int
    def __mul__(self, n): return Point(self.x * n)
class Money:
    def __init__(self, amount): self._amount, self.notes = amount, {"a": []}
    def __eq__(self, other): return self._amount == other
    def __lt__(self, other): return self._amount < other
    def __len__(self): return len(self.notes["a"])
calls = 0
def read():
    global calls
    calls += 1
    return sys.stdin.readline(), sys.stdin.read()
def before(node): return Node(node)
def grow(node): node.next.append(1)
Pair = collections.namedtuple("Pair", "a b")
def same(x): return x
def sort(x): x.sort()
def fail(): raise Empty("none")
def parse(text): return json.loads(text)
def naturals(): yield from itertools.count()
def digits(text): return re.search(r"\\d+", text)
def apply(f, x): return f(x)
def unlink(node): node.next = node.next.next
def greet(): print("Hello", input())
def values(): return decimal.Decimal("0.1"), datetime.date(2020, 1, 1), b"\\xff", 10**5000, 1j
def keys(d): return d.keys()
async def later(x): return await asyncio.sleep(0, x)
"""
RICH_TESTS = """
import asyncio, contextlib, copy, dataclasses, datetime, decimal, inspect, io, json, sys
assert LIMIT == 3 and Colour(1) is Colour.RED and [it.name for it in Colour] == ["RED"]
assert Point(1) * 2 == Point(2) > Point(1) and isinstance(Point(1), Point) and Point(1) != 1
assert Pair(1, 2) == (1, 2) and Pair(1, 2).b == 2 and vars(copy.deepcopy(Point(1))) == {"x": 1}
assert Money(2) == 2.0 and 3 > Money(2) != 3 and Money([1]) == [1] and Money("a") in ["b", "a"]
money = Money(2); money.notes["a"].append(Point(1))
assert len(money) == 1
sys.stdin = io.StringIO("a\\nb")
assert read() == ("a\\n", "b") and calls == 1
stack = Stack(); stack.push(1)
assert stack == [1] and isinstance(stack, list) and 1 in stack
x = [[2], [1]]; first = x[0]
assert sort(x) is None and x == [[1], [2]] and x[1] is first and same(x) is x
try: fail()
except Empty as error: assert (str(error), error.code) == ("none", 7)
assert issubclass(Empty, ValueError)
try: parse("{")
except json.JSONDecodeError: pass
assert inspect.isgenerator(numbers := naturals()) and [next(numbers), next(numbers)] == [0, 1]
assert digits("a12").group() == digits("12")[0] == "12" and isinstance(digits("1"), re.Match)
assert apply(lambda n: n + 1, 1) == 2 and apply(len, "ab") == 2 and apply(int, "1") == 1
class Node:
    def __init__(self, next=None): self.next = next
head = Node(Node()); unlink(head)
assert head.next is None and before(head).next is head and isinstance(before(head), Node)
assert dataclasses.asdict(Point(1)) == {"x": 1}
grow(head := Node([]))
assert head.next == [1]
sys.stdin = io.StringIO("Ada")
with contextlib.redirect_stdout(io.StringIO()) as printed: greet()
assert printed.getvalue() == "Hello Ada\\n"
assert values() == (decimal.Decimal("0.1"), datetime.date(2020, 1, 1), b"\\xff", 10**5000, 1j)
assert keys({1: 2}) == {1} and keys({1: 2}) - {1} == set()
assert asyncio.run(later(1)) == 1
"""


def test_right_code_passes_whatever_it_returns_or_changes(limited):
    assert failure_of(limited(), RICH_CODE, RICH_TESTS) is None


PYTEST = """
import pytest, unittest, solution
from unittest.mock import patch
@pytest.fixture
def four(): return 4
@pytest.mark.parametrize("x, y", [(1, 0.5), (3, 1.5)])
def test_values(x, y, four): assert half(x * four) == pytest.approx(y * four)
def test_error(capsys):
    with pytest.raises(solution.Odd, match="odd"): half(1)
    assert capsys.readouterr().out == "no\\n"
@patch("solution.TWO", 1)
def test_patched(): assert half(3) == 3
class Async(unittest.IsolatedAsyncioTestCase):
    async def test_each(self):
        for x in (2, -2):
            with self.subTest(x): self.assertEqual(half(x), x // 2)
if __name__ == "__main__": raise SystemExit(pytest.main([__file__]))
"""
HALF = """
TWO = 2
class Odd(Exception): ...
def half(x):
    if x % TWO: print("no"); raise Odd("odd")
    return {} // TWO
"""


def test_tests_run_as_in_pytest(limited):
    assert failure_of(limited(), HALF.format("x"), PYTEST) is None
    assert "test_each" in failure_of(limited(), HALF.format("abs(x)"), PYTEST)


@pytest.mark.parametrize(
    "tests",
    [
        "import unittest\nclass T(unittest.TestCase):\n async def test(self): assert f() == 1",
        "import unittest as u\ndef same(): assert f() == 1\n"
        "u.TextTestRunner().run(u.FunctionTestCase(same))",
        "from threading import Thread\ndef work(): assert f() == 1\n"
        "(thread := Thread(target=work)).start(); thread.join()",
    ],
)
def test_a_failure_that_python_would_only_print_counts(limited, tests):
    assert failure_of(limited(), "def f(): return 1", tests) is None
    assert "AssertionError" in failure_of(limited(), "def f(): return 2", tests)
