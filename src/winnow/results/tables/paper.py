"""The columns of generations.csv that hold the retention paper's measures and composite score."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean, stdev

from winnow.records.evaluation import OfflineMetrics
from winnow.results.tables.generations import GenerationFiles, Row, interval
from winnow.results.tables.scales import column_scale
from winnow.util.intervals import LOG_LIKELIHOOD
from winnow.util.stats import mean_over_repeats, mean_over_worlds, mended

_DIVISOR = 5  # as published, though there are four terms
_OFFLINE = ("success_rate", "code_ran", "freed_share", "freed_bytes")


def composite(lineage: Sequence[OfflineMetrics]) -> list[float | None]:
    """The paper's score by generation. Each term is scaled by its spread within the lineage."""
    terms = [_terms(measures, measures.seconds) for measures in lineage]
    return _cumulative(terms, terms)


def composite_pooled(
    lineage: Sequence[OfflineMetrics], everyone: Sequence[OfflineMetrics]
) -> list[float | None]:
    """A score that compares lineages: spreads are over all models, and attempts replace hours."""
    terms, pool = ([_terms(m, m.episodes) for m in models] for models in (lineage, everyone))
    return _cumulative(terms, pool)


def _terms(measures: OfflineMetrics, cost: float) -> list[float] | None:
    terms = [measures.code_ran, measures.freed_share, measures.freed_bytes]
    known = [term for term in terms if term is not None]
    return [*known, measures.rows / cost] if cost and len(known) == len(terms) else None


def _cumulative(
    terms: Sequence[list[float] | None], pool: Sequence[list[float] | None]
) -> list[float | None]:
    """Sum each generation's changes since the first, each in units of its spread in `pool`."""
    columns = zip(*filter(None, pool), strict=True)
    spreads = [stdev(column) if len(column) > 1 else 0.0 for column in columns]
    if (first := terms[0]) is None:
        return [None] * len(terms)
    return [
        sum((now - then) / sd for now, then, sd in zip(own, first, spreads, strict=True) if sd)
        / _DIVISOR
        if own
        else None
        for own in terms
    ]


def paper_rows(generations: Sequence[GenerationFiles]) -> Iterator[Row]:
    """Give these columns for each generation. They must come by seed, and then by lineage."""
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


def _live(g: GenerationFiles) -> OfflineMetrics:
    return OfflineMetrics(
        episodes=g.verification.episodes,
        success_rate=g.verification.success_rate,
        code_ran=g.verification.code_ran,
        freed_share=g.verification.freed_share_mean,
        freed_bytes=g.verification.freed_bytes_mean,
        rows=g.verification.rows,
        seconds=g.timing.seconds,
    )


def _offline(lineage: Sequence[GenerationFiles]) -> Iterator[Row]:
    """Average the offline runs. Run n always meets the same worlds, so each has a composite."""
    runs = [g.offline.runs if g.offline else [] for g in lineage]
    composites = [iter(composite(series)) for series in zip(*filter(None, runs), strict=True)]
    for own in runs:
        values = {name: [getattr(run, name) for run in own] for name in _OFFLINE}
        values["composite"] = [next(series) for series in composites if own]
        row: Row = {}
        for name, each in values.items() if own else ():
            scale = column_scale(name).over(fmean(run.episodes for run in own))
            row |= interval(f"offline_{name}", mean_over_repeats(each, scale))
        yield row


def _humaneval(g: GenerationFiles) -> Row:
    if g.humaneval is None:
        return {}
    passed = [float(failure is None) for failure in g.humaneval.failures.values()]
    return {
        **interval("humaneval_pass_at_1", mean_over_worlds(passed)),
        **interval("humaneval_log_likelihood", mended(g.humaneval.log_likelihood, LOG_LIKELIHOOD)),
    }
