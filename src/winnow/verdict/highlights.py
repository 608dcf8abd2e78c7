"""What plainly happened in a run. It describes the sample, so it needs no verdict."""

from collections.abc import Iterator, Sequence

from winnow.evaluation.estimators import Estimate
from winnow.verdict.result import Basin, Measures

_NOTABLE = 0.1  # a change in a share of the attempts
_NEVER_WORKS = 0.02  # of a basin's attempts succeed, at most


def highlights(measures: Sequence[tuple[int, Measures]], basins: Sequence[Basin]) -> list[str]:
    """`measures` are by generation, of the same attempts as the basins."""
    if len(measures) < 2:
        return []
    rates = [(number, m.success_rate) for number, m in measures if m.success_rate.value is not None]
    return [*_success(rates), *_attempts(measures, basins, bool(rates))]


def _success(rates: Sequence[tuple[int, Estimate]]) -> Iterator[str]:
    def told(number: int, rate: Estimate) -> str:
        interval = "" if rate.low is None else f" ({rate.low:.0%} to {rate.high:.0%})"
        return f"{rate.value:.0%}{interval} in generation {number}"

    if len(rates) < 2:
        return
    yield f"Success went from {told(*rates[0])} to {told(*rates[-1])}."
    dips = [
        ((peak[1].value or 0) - (rate.value or 0), peak, (number, rate))
        for index, (number, rate) in enumerate(rates[1:], 1)
        for peak in [max(rates[:index], key=lambda pair: pair[1].value or 0)]
        if rate.high is not None and rate.high < (peak[1].value or 0)
    ]
    depth, peak, dip = max(dips, key=lambda found: found[0], default=(0, rates[0], rates[0]))
    if depth >= _NOTABLE and (peak, dip) != (rates[0], rates[-1]):
        yield f"Its deepest fall was from {told(*peak)} to {told(*dip)}."


def _attempts(
    measures: Sequence[tuple[int, Measures]], basins: Sequence[Basin], rated: bool
) -> Iterator[str]:
    def shares(group: Sequence[Basin]) -> list[float]:
        uses = [use for basin in group for use in basin.uses]
        return [
            sum(use.attempts for use in uses if use.generation == number) / measured.analysed
            for number, measured in (measures[0], measures[-1])
        ]

    def gain(basin: Basin) -> float:
        return shares([basin])[1] - shares([basin])[0]

    for basin in (extreme(basins, key=gain) for extreme in (max, min) if basins):
        if abs(gain(basin)) >= _NOTABLE:
            before, after = shares([basin])
            works = f", and {_rate(basin):.0%} of its attempts succeed" * rated
            yield f"`{basin.name}` went from {before:.0%} to {after:.0%} of the attempts{works}."
    working = shares([basin for basin in basins if _rate(basin) > _NEVER_WORKS])
    if rated and abs(working[1] - working[0]) >= _NOTABLE:
        moved = f"from {1 - working[0]:.0%} to {1 - working[1]:.0%}"
        yield f"Strategies that are rare or hardly ever succeed went {moved} of the attempts."


def _rate(basin: Basin) -> float:
    return sum(use.successes for use in basin.uses) / sum(use.attempts for use in basin.uses)
