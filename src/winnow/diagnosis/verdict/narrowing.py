"""Look for narrowing among all attempts, failures included.

A model that has lost ability may have too few successes left to measure their diversity. This
evidence is weaker than a fall in variance, and counts only beside a sure loss of ability.
"""

import math
from collections.abc import Sequence

import numpy as np

from winnow.diagnosis.verdict import thresholds
from winnow.diagnosis.verdict.comparison import Comparison


def narrowing(pairs: Sequence[Comparison]) -> str | None:
    """Describe a rise, since the start, in the chance that two attempts share a basin."""
    start = min((pair.before.first for pair in pairs), default=0)
    for pair in (pair for pair in pairs if pair.before.first == start):
        sides = (pair.before, pair.after)
        grouped = all(np.median(sample.attempts) > 1 for sample in sides)
        before, after = (sample.basin_agreement(grouped) for sample in sides)
        if min(len(before), len(after)) < 2:
            continue
        # Without groups, each attempt is in many pairs, which doubles the error of the mean.
        error = math.sqrt(sum(side.var(ddof=1) / len(side) for side in (before, after)))
        error = max(error * (1 if grouped else 2), 1 / min(len(s.tried) for s in sides))
        rise = after.mean() - before.mean()
        large = rise >= thresholds.NARROWING * (1 - before.mean())
        if large and rise >= thresholds.Z_HINT * error and not pair.prompt_change:
            return (
                f"Two attempts{' at one prompt' * grouped} took the same strategy "
                f"{before.mean():.0%} of the time {pair.before.when}, "
                f"and {after.mean():.0%} {pair.after.when}."
            )
    return None
