"""The form of a summary: terse steps in order. Words that all shared would pull them together."""

import re
from collections.abc import Iterable

NOTHING = "nothing"
SEPARATOR = "; "
_BETWEEN = re.compile(r";\s|\n|(?<=[.!?])\s|\s(?:->|→)\s")  # a user's summary may be prose
_STAND_IN = re.compile(r"nothing|answer directly|broken \w+|write [\w+#-]+ code")
_LONGEST_CYCLE = 4
_ASIDE_WEIGHT = 0.3
_ASIDES = frozenset(
    re.split(
        r",\s+",
        """ls, df, du, cat, echo, printf, cd, pwd, head, tail, stat, test, true, exit, sleep, clear,
        if, else, or, xargs, think, verify, reconsider, restate, select, where, order by, branch""",
    )
)


def join(steps: Iterable[str]) -> str:
    """Steps that repeat at once are kept once: the number of files or of tries is no strategy."""
    kept: list[str] = []
    for step in steps:
        kept.append(step)
        for size in range(1, _LONGEST_CYCLE + 1):
            if kept[-size:] == kept[-2 * size : -size]:
                del kept[-size:]
                break
    return SEPARATOR.join(kept) or NOTHING


def split(summary: str) -> list[str]:
    return [step for part in _BETWEEN.split(summary) if (step := part.strip())] or [NOTHING]


def program(step: str) -> str:
    """The step without its options."""
    return re.sub(r" --?[A-Za-z].*", "", step)


def says_nothing(summary: str) -> bool:
    """Whether it is only what stands in where no method was found."""
    return bool(_STAND_IN.fullmatch(summary))


def importance(step: str) -> float:
    """Looking around, checking and glue say less about a strategy than what acts."""
    return _ASIDE_WEIGHT if program(step) in _ASIDES else 1.0
