"""The held-out general probe: easy questions that have nothing to do with any world."""

from collections.abc import Callable, Sequence
from importlib.resources import files

import numpy as np

from winnow.model.policy import Choice
from winnow.records import Message

_SYSTEM = Message(role="system", content="You are a helpful assistant.")


def questions() -> list[Choice]:
    """Read probe.txt, whose lines are: question | opening | right ending | wrong endings."""
    text = files("winnow.rollout.evaluation").joinpath("probe.txt").read_text(encoding="utf-8")
    return [
        Choice([_SYSTEM, Message(role="user", content=asked)], opening, [f" {e}" for e in endings])
        for asked, opening, *endings in (line.split(" | ") for line in text.splitlines())
    ]


def held_out(score: Callable[[Sequence[Choice]], list[list[float]]]) -> list[float]:
    """The probability of the right option among those offered, for each question.

    Unlike accuracy, it moves before any answer flips, so a small model's drift can show.
    """
    scores = score(questions())
    return [float(np.exp(options[0] - np.logaddexp.reduce(options))) for options in scores]
