"""Judge a reply's Python: by tests, or by what it prints for some inputs."""

import builtins
import re
import symtable
import textwrap
import warnings
from collections.abc import Callable, Collection, Sequence
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from winnow.sandbox import Sandbox
from winnow.sandbox.python_plan import plan_of
from winnow.sandbox.python_tests import ProgramFailed, failure_of, outputs_of
from winnow.worlds.checks.code_blocks import code_blocks
from winnow.worlds.checks.numbers import number_of

_PYTHON = re.compile(r"py(?:thon)?[\d.]*")
_IN_TAGS = re.compile(r"<(?:answer|code|solution)>((?s:.*?))(?:</(?:answer|code|solution)>|\Z)")
_FOR_OUTPUT = {"print", "sys", "stdout", "os"}
_FOR_INPUT = {"input", "sys", "stdin", "open", "os"}

warnings.filterwarnings("ignore", module="<reply>")  # such as for "\d" in a string


class _Names(NamedTuple):
    """The global names of some code."""

    defined: set[str]
    imported: set[str]
    used: set[str]


_NO_NAMES = _Names(set(), set(), set())


def program_in(reply: str, names: Collection[str] = ()) -> str:
    """Return the first block of Python that defines one of `names`, or else the first that parses.

    It is joined by the blocks that define what it lacks. A reply with no such block is taken whole.
    """
    return _program(reply, names, lambda found: not found.defined.isdisjoint(names))


def _program(reply: str, needed: Collection[str], *fits: Callable[[_Names], bool]) -> str:
    """Take the first block that passes the first of `fits` which any does, with what it needs."""
    if (whole := _names_in(reply)) and whole.defined:
        return _dedented(reply)
    blocks = code_blocks(reply, _PYTHON, lambda block: _names_in(block) is not None)
    if not any(map(_names_in, blocks)):  # the code may be in tags, or have only a closing fence
        blocks += [*_IN_TAGS.findall(reply), reply]
        blocks += [it for it in reply.split("\n```")[:1] if (_names_in(it) or _NO_NAMES).defined]
    parsed = {block: found for block in blocks if (found := _names_in(block))}
    if not parsed:
        return _dedented(blocks[0])
    fitting = (block for test in fits for block in parsed if test(parsed[block]))
    taken = [next(fitting, next(iter(parsed)))]
    missing, given = set(needed), set(vars(builtins))
    for block in taken:  # which grows
        given |= parsed[block].defined | parsed[block].imported
        missing = (missing | parsed[block].used) - given
        suppliers = (
            it for it, found in parsed.items() if missing & (found.defined | found.imported)
        )
        taken += islice(suppliers, 1)
    return "\n".join(_dedented(block) for block in parsed if block in taken)


def _dedented(code: str) -> str:
    is_indented = code.lstrip("\r\n").startswith((" ", "\t"))
    return textwrap.dedent(code.replace("\r\n", "\n")) if is_indented else code


def _names_in(code: str) -> _Names | None:
    """Find the global names of some code, or return None if it is not Python. Nothing is run."""
    try:
        scopes = [symtable.symtable(_dedented(code), "<reply>", "exec")]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    for scope in scopes:  # which grows
        scopes += scope.get_children()
    top, symbols = scopes[0].get_symbols(), (it for scope in scopes for it in scope.get_symbols())
    return _Names(
        {it.get_name() for it in top if it.is_assigned()},
        {it.get_name() for it in top if it.is_imported()},
        {it.get_name() for it in symbols if it.is_global() and it.is_referenced()},
    )


def failure_in_tests(sandbox: Sandbox, reply: str, tests: str, entry_point: str) -> str | None:
    names = [entry_point] if entry_point else plan_of(tests, entry_point).free_names
    return failure_of(sandbox, program_in(reply, names), tests, entry_point=entry_point)


def failure_in_outputs(
    sandbox: Sandbox, reply: str, cases: Sequence[tuple[str, str]], tolerance: Fraction
) -> str | None:
    """Run the program on each case's input. The expected outputs never enter the sandbox."""
    inputs, expected = zip(*cases, strict=True)
    program = _program(reply, (), _is_a_whole_program, _prints)
    typed = [text.replace("\r\n", "\n") for text in inputs]
    outputs = outputs_of(sandbox, program, typed, 8 * sum(map(len, expected)))
    try:
        for number, (given, wanted) in enumerate(zip(outputs, expected, strict=True), 1):
            if not _same_output(given, wanted, tolerance):
                return f"it printed {given[:60]!r} and not {wanted[:60]!r}, in test {number}"
    except ProgramFailed as failure:
        return str(failure)
    return None


def _prints(names: _Names) -> bool:
    return bool(names.used & _FOR_OUTPUT)


def _is_a_whole_program(names: _Names) -> bool:
    lacking = names.used - names.defined - names.imported - vars(builtins).keys()
    return _prints(names) and bool(names.used & _FOR_INPUT) and not lacking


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
