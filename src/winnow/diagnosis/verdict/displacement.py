"""Look for a strategy that was displaced by worse ones.

Pruning drops the strategies that succeed less often than those that it keeps. The reverse is a loss
even while overall success holds, since gains on other tasks can hide it.
"""

from collections.abc import Iterator, Sequence

from winnow.diagnosis.verdict import thresholds
from winnow.diagnosis.verdict.basin_history import BasinHistory
from winnow.diagnosis.verdict.comparison import Comparison
from winnow.diagnosis.verdict.sample import GenerationSample


def displacement(
    samples: Sequence[GenerationSample], pairs: Sequence[Comparison], history: BasinHistory
) -> str | None:
    """Describe the emptied basin that most surely did better than the attempts in its place.

    `samples` are the generations so far, and `pairs` the windows that end at the last of them.
    """
    pairs = [pair for pair in pairs if pair.after.judged and pair.same_difficulty]
    found = [
        told
        for pair, basin in _emptied(samples[-1], pairs, history)
        if (told := _did_better(basin, samples, pair, history))
    ]
    return max(found)[1] if found else None


def _emptied(
    latest: GenerationSample, pairs: Sequence[Comparison], history: BasinHistory
) -> Iterator[tuple[Comparison, int]]:
    """Yield each basin that no longer counts, once for each window in which it is surely gone."""
    gone = sorted(set().union(*history.counted.values()) - history.counted[latest.number])
    seen = set()
    for pair in pairs if gone else ():
        shift = pair.shift(lambda sample: sample.basin_hits(gone))
        for basin, before, after, z_score, _ in zip(gone, *shift, strict=True):
            sure = basin in history.lost or z_score >= thresholds.Z_SUCCESS
            if sure and after <= thresholds.LOST_TO * before and (pair.after, basin) not in seen:
                seen.add((pair.after, basin))
                yield pair, basin


def _did_better(
    basin: int, samples: Sequence[GenerationSample], pair: Comparison, history: BasinHistory
) -> tuple[float, str] | None:
    """Set a basin's earlier attempts against a window's, on like tasks. Give a z-score and a note.

    The attempts are chosen by their strategy and not by their outcome, so the rate is unbiased.
    """
    earlier = [s for s in samples if s.number < pair.after.first and s.judged]
    used = pair.before.subset(
        [e for sample in earlier for e in sample.tried if history.basins.of[e.summary] == basin]
    )
    now = pair.after
    if pair.basis == "same prompts":
        now = now.subset([e for e in now.tried if e.task_id in used.index])
    if not (used.tried and now.tried):
        return None
    like = Comparison(used, now, types_declared=True, has_failures=True)
    before, after, z_score, _ = (
        float(part[0]) for part in like.shift(lambda sample: sample.successes[:, None])
    )
    large = after <= (1 - thresholds.DISPLACED_FALL) * before
    if not (large and z_score >= thresholds.Z_CONSECUTIVE):
        return None
    tasks = {"same prompts": " at the same prompts", "other prompts": ""}
    return z_score, (
        f"`{history.basins.names[basin]}` succeeded {before:.0%} of the time, and is gone. "
        f"Attempts{tasks.get(like.basis, ' at the same task types')} succeed {after:.0%} of the "
        f"time {pair.after.when}."
    )
