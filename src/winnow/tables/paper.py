"""The columns of generations.csv that hold the retention paper's measures."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from winnow.evaluation.offline import Measures
from winnow.tables.composite import composite, composite_pooled
from winnow.tables.rows import Generation, Row, interval
from winnow.tables.student import over_repeats

_OFFLINE = ("success_rate", "code_ran", "freed_share", "freed_bytes")


def paper_rows(generations: Sequence[Generation]) -> Iterator[Row]:
    """One for each generation. They come by seed, and then by lineage."""
    for _, of_seed in groupby(generations, lambda g: g.key["seed"]):
        lineages = [list(own) for _, own in groupby(of_seed, lambda g: g.key["lineage"])]
        models = {g.folder: _live(g) for lineage in lineages for g in lineage}  # a shared one once
        for lineage in lineages:
            live = [models[g.folder] for g in lineage]
            scores = zip(composite(live), composite_pooled(live, [*models.values()]), strict=True)
            for g, (own, pooled), offline in zip(lineage, scores, _offline(lineage), strict=True):
                yield {
                    "freed_share_mean": g.verification.freed_share_mean,
                    "code_ran": g.verification.code_ran,
                    "rows_collected": g.verification.rows,
                    "hours": g.timing.seconds / 3600,
                    "composite": own,
                    "composite_pooled": pooled,
                    **offline,
                    **_humaneval(g),
                }


def _live(g: Generation) -> Measures:
    return Measures(
        episodes=g.verification.episodes,
        success_rate=g.verification.success_rate,
        code_ran=g.verification.code_ran,
        freed_share=g.verification.freed_share_mean,
        freed_bytes=g.verification.freed_bytes_mean,
        rows=g.verification.rows,
        seconds=g.timing.seconds,
    )


def _offline(lineage: Sequence[Generation]) -> Iterator[Row]:
    """Run n of every generation meets the same worlds, and so has a composite of its own."""
    runs = [g.offline.runs if g.offline else [] for g in lineage]
    composites = [iter(composite(series)) for series in zip(*filter(None, runs), strict=True)]
    for own in runs:
        values = {name: [getattr(run, name) for run in own] for name in _OFFLINE}
        values["composite"] = [next(series) for series in composites if own]
        columns = (interval(f"offline_{name}", over_repeats(each)) for name, each in values.items())
        yield {name: value for column in columns for name, value in column.items()} if own else {}


def _humaneval(g: Generation) -> Row:
    if g.humaneval is None:
        return {}
    return {
        **interval("humaneval_pass_at_1", g.humaneval.pass_at_1),
        **interval("humaneval_log_likelihood", g.humaneval.log_likelihood),
    }
