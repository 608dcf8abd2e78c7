"""Tell successes by a reward, once the whole log has shown which values it takes."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from winnow.util.notes import Notes

Grade = tuple[str, float]  # the column of a reward, and its value
SUM = "the sum of the rewards"  # in place of a column, where no one reward judges the answer
_FEW_VALUES = 12
_OFTEN_FULL = 0.05  # the share of episodes with the full reward, which shows that it is a ceiling


class Grading:
    """Holds the least reward that is a success, for each column. None means that none can tell."""

    def __init__(self) -> None:
        self._seen: dict[str, Counter[float]] = defaultdict(Counter)
        self._bars: dict[str, float | None] = {}

    def settle(self, grades: Iterable[Grade], notes: Notes) -> None:
        for column, value in grades:
            self._seen[column][round(value, 6)] += 1
        self._bars = {name: _bar(name, seen, notes) for name, seen in self._seen.items()}

    def judge(self, grade: Grade) -> bool | None:
        column, value = grade
        return None if (bar := self._bars[column]) is None else round(value, 6) >= bar


def _bar(column: str, seen: Counter[float], notes: Notes) -> float | None:
    """Return the full reward, which is 1 or more. Partial credit is never a success."""
    low, high = min(seen), max(seen)
    full, name = max(high, 1), column if column == SUM else f"`{column}`"
    if high <= 0 and len(seen) <= _FEW_VALUES:
        notes.say(f"No episode succeeded: {name} is never above 0.")
        return full
    if column != SUM and seen.keys() - {full} in (set(), {0}, {-1}):
        if full != 1:
            notes.say(f"A success is an episode in which {name} is {full:g}.")
        return full
    graded = f"The reward is graded: {name} runs from {low:g} to {high:g}."
    example = "COLUMN" if column == SUM else column
    has_ceiling = len(seen) <= _FEW_VALUES or seen[full] >= _OFTEN_FULL * seen.total()
    if column != SUM and has_ceiling and (high >= 1 or len(seen) <= 2):
        notes.warn(f"{graded} Only {full:g} was taken for a success. --success sets another rule.")
        return full
    notes.warn(
        f"{graded} That does not tell which episodes succeeded, so their outcomes are unknown. Say "
        f"what counts as a success, as in --success '{example}>={high:g}'."
    )
    return None
