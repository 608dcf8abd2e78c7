"""Add what a rule may know of the strategies in some logs: their basins, elites and verdicts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from winnow.config.settings import DiversitySettings
from winnow.diagnosis.diversity.clustering import SCATTERED
from winnow.diagnosis.diversity.embedding import cached_embedder
from winnow.diagnosis.diversity.strategy_map import StrategyMap
from winnow.diagnosis.verdict.analysis import Analysis
from winnow.logs.downsample import Samples
from winnow.logs.gather import gather
from winnow.records.archive import Elite
from winnow.records.diagnosis import Diagnosis, VerdictSummary
from winnow.retention import History
from winnow.retention.archive import best_of_each_cell
from winnow.retention.success import successes_in
from winnow.util.notes import Notes


def with_basins(
    history: History,
    tried: Mapping[int, Counter[str]],
    summaries: Mapping[str, str],
    samples: Samples | None,
    embedder: str,
) -> History:
    """Add the basins and the archive, and the verdicts if there are `samples` to diagnose.

    `tried` counts each generation's summaries, and `summaries` has each success's.
    """
    model = cached_embedder(embedder)
    first = list(tried[min(tried)].elements())
    steps = model.embed(summary for uses in tried.values() for summary in uses)
    in_order = (tried[number] for number in sorted(tried))
    strategies = StrategyMap(steps, first, in_order, DiversitySettings().basin_distance)
    basins, names = strategies.basins, strategies.basins.names
    basin_of = {summary: names[basin] for summary, basin in basins.of.items() if basin != SCATTERED}
    by_source = {source: basin_of[s] for source, s in summaries.items() if s in basin_of}

    distinct = sorted(set(summaries.values()))
    places = dict(zip(distinct, strategies.plane(distinct).tolist(), strict=True))
    candidates = [
        Elite.of([*success.rows], summary, basin_of[summary], *places[summary])
        for export in history.exports
        for success in successes_in(export.rows)
        if (summary := summaries[success.source]) in basin_of
    ]
    history = replace(history, basins=by_source, archive=best_of_each_cell(candidates))
    if samples is None:
        return history
    logs = gather(samples, {}, None, Notes())
    analysis = Analysis(logs.run, model.embed(logs.summaries.values()), DiversitySettings())
    return replace(history, verdicts=list(_verdicts(analysis.diagnosis, basin_of)))


def _verdicts(found: Diagnosis, basin_of: Mapping[str, str]) -> Iterator[VerdictSummary]:
    """Yield each generation's verdict. Only the last has its reasons.

    A diagnosis pools steps and sees evaluation runs, so it may name a basin otherwise than the
    history does. The two are matched by the basin's summary.
    """
    names = {b.name: basin_of[b.summary] for b in found.basins if b.summary in basin_of}
    for generation in found.generations:
        latest = {m.basin: m.kind for m in found.motions if m.generation <= generation.generation}
        lost = {names[b] for b, kind in latest.items() if kind != "nucleation" and b in names}
        yield VerdictSummary(
            generation=generation.generation,
            verdict=generation.verdict,
            reasons=found.reasons if generation is found.generations[-1] else [],
            collapsing=generation.collapsing,
            lost=sorted(lost),
            basins={},
        )
