"""Test whether a measure fell, holds or is undecided, against each earlier generation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from scipy import special

from winnow.diagnosis.verdict.thresholds import Z_CONSECUTIVE, Z_RULED_OUT, Z_SINGLE, Effect


@dataclass(frozen=True)
class Change:
    """A measure's value in two generations."""

    since: int  # the earlier generation
    before: float
    after: float
    error: float  # the standard error of the difference
    dof: float  # its degrees of freedom
    trusted: bool = True  # False if other prompts could explain it
    when: str = ""  # the earlier generation in words, such as "at step 40"
    is_rate: bool = False

    @property
    def fall(self) -> float:
        """The fall, as a share of the earlier value."""
        return self._share(self.before - self.after)

    @cached_property
    def z_score(self) -> float:
        """The normal z-score with the same p-value as the fall's t statistic."""
        t = (self.before - self.after) / max(self.error, 1e-12)
        return float(-special.ndtri(special.stdtr(self.dof, -t)))

    def half_width(self, z: float) -> float:
        """The half width of the t interval with the confidence of `z` normal standard errors."""
        return float(special.stdtrit(self.dof, special.ndtr(z))) * self.error

    def fall_bound(self, z: float) -> float:
        """A confidence bound on `fall`: the upper if `z` is positive, and else the lower."""
        return self._share(self.before - self.after + math.copysign(self.half_width(abs(z)), z))

    def shows_fall(self, least: float, z: float) -> bool:
        return self.trusted and self.fall >= least and self.z_score >= z

    def values(self) -> str:
        style = ".0%" if self.is_rate else ".3g"
        return f"from {self.before:{style}} {self.when} to {self.after:{style}}"

    def describe(self) -> str:
        """Word the two values, and the relative change with its interval if it has one."""
        if self.before <= 0:
            return self.values()
        low, high = max(-1.0, -self.fall_bound(1.96)), -self.fall_bound(-1.96)
        high = min(high, 1 / self.before - 1) if self.is_rate else high
        if round(low, 2) == round(high, 2):
            return self.values()
        return f"{self.values()} ({-self.fall:+z.0%}; 95% interval {low:+z.0%} to {high:+z.0%})"

    def _share(self, amount: float) -> float:
        return amount / abs(self.before) if self.before else math.copysign(amount > 0, amount)


class Trend(NamedTuple):
    """A test's result. `suspect` may be a fall; `open` shows none, but cannot rule one out."""

    state: Literal["fell", "holds", "suspect", "open"]
    change: Change

    def more_data(self, effect: Effect) -> int:
        """Estimate how many times the data it would take to decide."""
        room = max(effect.margin - self.change.fall, self.change.fall / 2, effect.least)
        width = self.change.fall_bound(Z_RULED_OUT) - self.change.fall
        return min(100, max(2, math.ceil((width / room) ** 2)))


def trend(now: Sequence[Change], previous: Sequence[Change], effect: Effect) -> Trend | None:
    """Test a measure's changes since each earlier generation. None if there are none.

    A fall must be large and sure, or else show in `previous` too: the changes one generation ago.
    """
    if not now:
        return None
    seen = {change.since for change in previous if change.shows_fall(effect.least, Z_CONSECUTIVE)}
    fallen = [
        change
        for change in now
        if change.shows_fall(2 * effect.least, Z_SINGLE)
        or (change.since in seen and change.shows_fall(effect.least, Z_CONSECUTIVE))
    ]
    # The reference is the generation that most surely stood higher.
    worst = max(fallen or now, key=lambda c: c.before - c.after - c.half_width(Z_RULED_OUT))
    if fallen:
        return Trend("fell", worst)
    if worst.fall >= effect.least and worst.z_score >= Z_CONSECUTIVE:
        return Trend("suspect", worst)
    if worst.fall_bound(Z_RULED_OUT) < effect.margin:
        return Trend("holds", worst)
    return Trend("open", worst)
