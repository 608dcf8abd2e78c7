"""Set runs side by side: the two of `--against`, or the seeds and lineages of a study."""

from collections.abc import Iterator, Sequence

from winnow.diagnosis.report.charts import Chart, ability_charts, reply_charts, signal_charts
from winnow.diagnosis.report.table import dated
from winnow.records.diagnosis import Comparison, Diagnosis, MeasurePair, StepValue, when

# Each run has its own map of strategies, so these are not on one scale.
_OF_ITS_OWN_MAP = ("variance", "clusters")


def comparable_charts(diagnosis: Diagnosis) -> dict[str, Chart]:
    """A run's charts of one measure each, by key. The best evidence of ability comes first."""
    charts = [*ability_charts(diagnosis), *reply_charts(diagnosis), *signal_charts(diagnosis)]
    keyed = {chart.key: chart for chart in charts if chart.key not in _OF_ITS_OWN_MAP}
    return {key: chart for key, chart in keyed.items() if not key.startswith("rewards")}


def overlaid(runs: Sequence[Diagnosis], groups: Sequence[str]) -> list[Chart]:
    """A chart of each measure that all the runs have. The runs of one group share a colour."""
    own, colours = list(map(comparable_charts, runs)), list(dict.fromkeys(groups))
    return [
        Chart(
            key=key,
            title=first.title,
            is_rate=all(charts[key].is_rate for charts in own),
            lines=[
                charts[key]
                .lines[0]
                .model_copy(
                    update={"name": group, "colour": colours.index(group), "style": "solid"}
                )
                for charts, group in zip(own, groups, strict=True)
            ],
        )
        for key, first in own[0].items()
        if all(key in charts and charts[key].title == first.title for charts in own)
    ]


def compare(this: Diagnosis, other: Diagnosis) -> Comparison:
    charts = overlaid([this, other], [this.name, other.name])
    measures = [
        MeasurePair(
            name=chart.title,
            is_rate=chart.is_rate,
            this=chart.lines[0].points[-1],
            other=chart.lines[1].points[-1],
        )
        for chart in charts
    ]
    ability = {chart.key for chart in ability_charts(this)}
    best = next((chart for chart in charts if chart.key in ability), None)
    summary = _summary(best, this, other) if best else "The runs share no measure of ability."
    return Comparison(summary=summary, measures=measures, run=other)


def _summary(chart: Chart, this: Diagnosis, other: Diagnosis) -> str:
    """Compare ability after equal training, or else at the end of each run."""

    def told(point: StepValue) -> str:
        low, high = chart.told(point.low), chart.told(point.high)
        return chart.told(point.value) + f" ({low} to {high})" * (low != high)

    def at(point: StepValue, run: Diagnosis) -> str:
        return when(run.unit, point.first_step, point.step)

    ours, theirs = ({(p.first_step, p.step): p for p in line.points} for line in chart.lines)
    a, b = (line.points[-1] for line in chart.lines)
    # Two runs from one model are alike at their start, so that point tells nothing.
    shared = (ours.keys() & theirs.keys()) - {min(ours)}
    if shared and this.unit == other.unit:
        ended_apart = a.step != b.step
        a, b = ours[max(shared)], theirs[max(shared)]
        scope = at(a, this) + ", the last that both measured" * ended_apart
        said = f"{chart.title} {scope}: {told(a)} in {this.name}, and {told(b)} in {other.name}."
    else:
        said = (
            f"{chart.title} at the end: {told(a)} {at(a, this)} of {this.name}, "
            f"and {told(b)} {at(b, other)} of {other.name}."
        )
    if a.low is None or a.high is None or b.low is None or b.high is None:
        return said
    return said + " The intervals overlap." * (a.low <= b.high and b.low <= a.high)


def comparison_table(this: Diagnosis, comparison: Comparison) -> list[list[str]]:
    """Rows of a label and a cell for each run: the findings, and then each last measure.

    A measure that ends at zero in both is left out.
    """
    runs = this, comparison.run
    rows = [
        ["Verdict", *(f"{run.verdict}. {dated(run)}" for run in runs)],
        ["Rests on", *(next(iter(run.rests_on), run.reasons[0]) for run in runs)],
        ["Cause", *(run.causes[0].text if run.causes else "-" for run in runs)],
        ["Keep", *(f"Checkpoint {run.checkpoint.step}" if run.checkpoint else "-" for run in runs)],
    ]
    measures = [pair for pair in comparison.measures if pair.this.value or pair.other.value]
    rows += ([pair.name, *_cells(pair, runs)] for pair in measures)
    return [row for row in rows if row[1:] != ["-", "-"]]


def _cells(pair: MeasurePair, runs: Sequence[Diagnosis]) -> Iterator[str]:
    told = Chart(key="", title=pair.name, lines=[], is_rate=pair.is_rate).told
    for point, run in zip((pair.this, pair.other), runs, strict=True):
        yield f"{told(point.value)} {when(run.unit, point.first_step, point.step)}"
