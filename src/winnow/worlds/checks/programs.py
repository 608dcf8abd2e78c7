"""Judge a reply's Python: by tests, or by what it prints for some inputs."""

import re
import symtable
import textwrap
import warnings
from collections.abc import Collection, Sequence
from fractions import Fraction

from winnow.sandbox import Sandbox
from winnow.sandbox.python_plan import plan_of
from winnow.sandbox.python_tests import ProgramFailed, failure_of, outputs_of
from winnow.worlds.checks.code_blocks import code_blocks
from winnow.worlds.checks.numbers import number_of

_PYTHON = re.compile(r"py(?:thon)?[\d.]*")

warnings.filterwarnings("ignore", module="<reply>")  # such as for "\d" in a string


def program_in(reply: str, names: Collection[str] = ()) -> str:
    """Return the first block of Python that defines one of `names`, or else the first that parses.

    A reply with no such block is taken whole.
    """
    if _defined(reply):
        return _dedented(reply)
    blocks = code_blocks(reply, _PYTHON, lambda block: _defined(block) is not None) or [reply]
    defined = {block: found for block in blocks if (found := _defined(block)) is not None}
    fitting = (block for block, found in defined.items() if found.intersection(names))
    return _dedented(next(fitting, next(iter(defined), blocks[0])))


def _dedented(code: str) -> str:
    is_indented = code.lstrip("\r\n").startswith((" ", "\t"))
    return textwrap.dedent(code.replace("\r\n", "\n")) if is_indented else code


def _defined(code: str) -> set[str] | None:
    """Name what some code defines, or return None if it is not Python. Nothing is run."""
    try:
        symbols = symtable.symtable(_dedented(code), "<reply>", "exec").get_symbols()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned()}


def failure_in_tests(sandbox: Sandbox, reply: str, tests: str, entry_point: str) -> str | None:
    names = [entry_point] if entry_point else plan_of(tests, entry_point).free_names
    return failure_of(sandbox, program_in(reply, names), tests, entry_point=entry_point)


def failure_in_outputs(
    sandbox: Sandbox, reply: str, cases: Sequence[tuple[str, str]], tolerance: Fraction
) -> str | None:
    """Run the program on each case's input. The expected outputs never enter the sandbox."""
    inputs, expected = zip(*cases, strict=True)
    outputs = outputs_of(sandbox, program_in(reply), inputs, 8 * sum(map(len, expected)))
    try:
        for number, (given, wanted) in enumerate(zip(outputs, expected, strict=True), 1):
            if not _same_output(given, wanted, tolerance):
                return f"it printed {given[:60]!r} and not {wanted[:60]!r}, in test {number}"
    except ProgramFailed as failure:
        return str(failure)
    return None


def _same_output(given: str, wanted: str, tolerance: Fraction) -> bool:
    """Compare by lines, less their trailing space. With a tolerance, compare word by word."""
    if not tolerance:
        return _lines(given) == _lines(wanted)
    words = given.split(), wanted.split()
    return len(words[0]) == len(words[1]) and all(
        one == other or _within(number_of(one), number_of(other), tolerance)
        for one, other in zip(*words, strict=True)
    )


def _within(given: Fraction | None, wanted: Fraction | None, tolerance: Fraction) -> bool:
    return given is not None and wanted is not None and abs(given - wanted) <= tolerance


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.rstrip().split("\n")]
