"""Join steps into a summary, and split one into its steps. A step is a few terse words."""

import re
from collections.abc import Iterable

NOTHING = "nothing"
UNNAMED = "unnamed method"  # the first step of a reply in words that names no method
CALCULATION = "direct calculation"
BARE_ANSWER = "answer directly"
CUT_OFF = "cut off"
SEPARATOR = "; "
_BETWEEN = re.compile(r";\s|\n|(?<=[.!?])\s|\s(?:->|→)\s")  # a user's summary may be prose
_STAND_IN = re.compile(
    rf"{NOTHING}|{UNNAMED}|{CALCULATION}|{BARE_ANSWER}|{CUT_OFF}|broken \w+|write [\w+#-]+ code"
)
_LONGEST_CYCLE = 4
_ASIDE_WEIGHT = 0.3
_ASIDES = frozenset(
    re.split(
        r",\s+",
        """ls, df, du, cat, echo, printf, cd, pwd, head, tail, stat, test, true, exit, sleep, clear,
        if, else, or, xargs, think, verify, reconsider, restate, select, where, order by, branch,
        unnamed method""",
    )
)


def join(steps: Iterable[str]) -> str:
    """Join steps, with immediate repeats kept once: the number of tries is no strategy."""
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
    """Whether a summary is only the placeholder for an episode in which no method was found."""
    return bool(_STAND_IN.fullmatch(summary))


def importance(step: str) -> float:
    """A step's weight, which is less for looking around, checking and glue than for acting."""
    return _ASIDE_WEIGHT if program(step) in _ASIDES else 1.0
