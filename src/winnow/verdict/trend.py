"""Whether a measure fell, holds, or is undecided, from its change since each earlier generation."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from scipy import special

from winnow.verdict.thresholds import ONCE, RULED_OUT, TWICE, Effect


@dataclass(frozen=True)
class Change:
    since: int
    before: float
    after: float
    error: float  # of the difference
    freedom: float
    trusted: bool = True  # False if other prompts could explain it

    @property
    def fall(self) -> float:
        """As a share of the earlier value."""
        return self._share(self.before - self.after)

    @cached_property
    def sureness(self) -> float:
        """That it fell, in standard errors of a normal distribution."""
        t = (self.before - self.after) / max(self.error, 1e-12)
        return float(-special.ndtri(special.stdtr(self.freedom, -t)))

    def reach(self, errors: float) -> float:
        """The half width of an interval that is as sure as that many normal standard errors."""
        return float(special.stdtrit(self.freedom, special.ndtr(errors))) * self.error

    def fall_bound(self, errors: float) -> float:
        return self._share(
            self.before - self.after + math.copysign(self.reach(abs(errors)), errors)
        )

    def shows(self, least: float, errors: float) -> bool:
        return self.trusted and self.fall >= least and self.sureness >= errors

    def describe(self) -> str:
        values = f"from {self.before:.3g} in generation {self.since} to {self.after:.3g}"
        if not self.before:
            return values
        low, high = max(-1.0, -self.fall_bound(1.96)), -self.fall_bound(-1.96)
        return f"{values} ({-self.fall:+z.0%}; 95% interval {low:+z.0%} to {high:+z.0%})"

    def _share(self, amount: float) -> float:
        return amount / abs(self.before) if self.before else math.copysign(amount > 0, amount)


class Trend(NamedTuple):
    """`suspect` may be a fall; `open` shows none, but too loosely to rule one out."""

    state: Literal["fell", "holds", "suspect", "open"]
    change: Change

    def more_data(self, effect: Effect) -> int:
        """About how many times the data would decide it."""
        room = max(effect.margin - self.change.fall, self.change.fall / 2, effect.least)
        width = self.change.fall_bound(RULED_OUT) - self.change.fall
        return min(100, max(2, math.ceil((width / room) ** 2)))


def trend(now: Mapping[int, Change], last: Mapping[int, Change], effect: Effect) -> Trend | None:
    """`last` holds the changes as they stood one generation ago."""
    fallen = [
        change
        for since, change in now.items()
        if change.shows(2 * effect.least, ONCE)
        or (since in last and all(c.shows(effect.least, TWICE) for c in (change, last[since])))
    ]
    if not now:
        return None
    # The reference is the generation that most surely stood higher.
    worst = max(fallen or now.values(), key=lambda c: c.before - c.after - c.reach(RULED_OUT))
    if fallen:
        return Trend("fell", worst)
    if worst.fall >= effect.least and worst.sureness >= TWICE:
        return Trend("suspect", worst)
    if worst.fall_bound(RULED_OUT) < effect.margin:
        return Trend("holds", worst)
    return Trend("suspect" if worst.fall >= effect.least else "open", worst)
