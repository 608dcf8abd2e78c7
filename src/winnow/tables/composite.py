"""The retention paper's composite score, and one that can be compared between lineages."""

from collections.abc import Sequence
from statistics import stdev

from winnow.evaluation.offline import Measures

_DIVISOR = 5  # as published, though there are four terms


def composite(lineage: Sequence[Measures]) -> list[float | None]:
    """Each term is scaled by its spread within the lineage, and the last one is rows an hour."""
    terms = [_terms(measures, measures.seconds) for measures in lineage]
    return _cumulative(terms, terms)


def composite_pooled(
    lineage: Sequence[Measures], everyone: Sequence[Measures]
) -> list[float | None]:
    """The spreads are those of all the models, and attempts stand in for hours."""
    terms, pool = ([_terms(m, m.episodes) for m in models] for models in (lineage, everyone))
    return _cumulative(terms, pool)


def _terms(measures: Measures, cost: float) -> list[float] | None:
    terms = [measures.code_ran, measures.freed_share, measures.freed_bytes]
    known = [term for term in terms if term is not None]
    return [*known, measures.rows / cost] if cost and len(known) == len(terms) else None


def _cumulative(
    terms: Sequence[list[float] | None], pool: Sequence[list[float] | None]
) -> list[float | None]:
    """The changes from each generation to the next add up to the change from the first."""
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
