"""Choose the generations that a few maps should show: those in which the strategies change."""

import pandas as pd

_LEAST_GAIN = 0.15  # of a distance that is 2 between models with nothing in common


def turning_points(points: pd.DataFrame, most: int, always: list[int]) -> list[int]:
    """Add to `always` the generations that best stand for those that are not shown.

    A generation that is not shown is taken to look like the last shown before it. Each pick
    removes as much as it can of the error in that, measured on the basins' shares of the attempts
    and of the successes. Picking ends early when what is left hardly changes.
    """
    counts = points.pivot_table(
        ["attempts", "successes"], "generation", ["lineage", "basin"], "sum", fill_value=0
    )
    totals = counts.T.groupby(level=[0, 1]).transform("sum").T
    shares = counts / totals.clip(lower=1)

    def error(shown: list[int]) -> float:
        stand_ins = shares.loc[sorted(shown)].reindex(shares.index).ffill().bfill()
        return float((shares - stand_ins).abs().sum().sum() / (2 * points.lineage.nunique()))

    shown = list(dict.fromkeys(always))[:most]
    while len(shown) < min(most, len(shares)):
        errors = {int(it): error([*shown, it]) for it in shares.index if it not in shown}
        best = min(errors, key=errors.__getitem__)
        if error(shown) - errors[best] < _LEAST_GAIN:
            break
        shown.append(best)
    return sorted(shown)
