"""Word a diagnosis: why the verdict is so, what to log, what to change, and what happened."""

from collections.abc import Iterator, Sequence

from winnow.diagnosis.verdict.decision import COLLAPSE_SIGNALS, Decision
from winnow.diagnosis.verdict.run import Loop
from winnow.records.diagnosis import Basin, SampleMeasures
from winnow.util.stats import Estimate

_NOTABLE = 0.1  # a change in a share of the attempts
_NEVER_WORKS = 0.02  # of a basin's attempts succeed, at most
_LOOPS = {"rejection": "With rejection sampling", "rl": "With RL"}
_CURES = {
    "clusters": {
        "rejection": "cap any one cluster's share of the training set, and put back a few "
        "episodes of each lost basin",
        "rl": "replay elites: add a small likelihood loss on one stored success of each strategy, "
        "lost basins included",
    },
    "pass_at_k": {
        "rejection": "widen the window of generations that you train on, and keep the successes "
        "of rarely solved tasks",
        "rl": "raise the upper clipping bound (0.28 against 0.2 is usual), and replay stored "
        "successes of the tasks that are no longer solved",
    },
    "held_out": {
        "rejection": "mix general rehearsal rows into the training set, and train from the base "
        "model each time",
        "rl": "add or raise a KL penalty towards the starting model, or lower the learning rate",
    },
    "variance": {
        "rejection": "draw successes at random in place of the top scores, or stop: further "
        "generations narrow the model for no gain",
        "rl": "stop here, or add harder prompts: further steps narrow the model for no gain",
    },
    "entropy": {
        "rejection": "train for fewer epochs on a wider window, and sample at a higher temperature",
        "rl": "raise the upper clipping bound, take fewer updates on each batch, or add a KL term",
    },
}


def reasons(decision: Decision) -> list[str]:
    """The headline, and then each finding's note: alarms first, then doubts, then the rest."""

    def rank(name: str) -> tuple[bool, ...]:
        finding = decision.findings[name]
        alarm = finding.reading == "collapsing"
        return not (alarm and name in COLLAPSE_SIGNALS), not alarm, not finding.doubt

    ranked = sorted(decision.findings, key=rank)
    return [decision.headline, *(decision.findings[name].note for name in ranked)]


def to_log(decision: Decision, generations: int) -> list[str]:
    """What to log, to settle the signals that are unknown."""
    wanted = [finding.wanted for finding in decision.findings.values() if finding.wanted]
    if decision.verdict == "inconclusive":
        if generations == 1:
            wanted.insert(0, "Two or more generations.")
        if (successes := decision.successes) < 300:
            wanted.append(f"300 or more successes in each generation; the last has {successes}.")
    return list(dict.fromkeys(wanted))


def advice(decision: Decision, loop: Loop | None, last_healthy: int | None) -> list[str]:
    """What to change, for the signals that raised an alarm and the kind of training loop."""
    verdict, findings = decision.verdict, decision.findings
    if verdict == "inconclusive":
        return []
    if verdict == "pruning" and findings["variance"].reading == "collapsing":
        return [
            "The model has about one strategy left, and nothing to fall back on if the tasks "
            "change. Keep an earlier checkpoint, and one episode of each basin."
        ]
    if verdict in ("steady", "pruning"):
        return ["Change nothing. Keep one episode of each basin, in case it is needed again."]
    alarms = [name for name in _CURES if findings[name].reading == "collapsing"]
    back = "Go back to" if verdict == "collapse" else "Keep"
    lines = [f"{back} the checkpoint of generation {last_healthy}."] * (last_healthy is not None)
    lines += [
        f"{opening}, {_CURES[name][kind]}."
        for kind, opening in _LOOPS.items()
        if loop in (kind, None)
        for name in alarms
    ]
    return [*lines, "Add no diversity bonus to the reward: it keeps failing strategies alive too."]


def highlights(
    measures: Sequence[tuple[int, SampleMeasures]], basins: Sequence[Basin]
) -> list[str]:
    """Say what plainly happened in the sample, whatever the verdict.

    `measures` are by generation, and of the same attempts as the basins.
    """
    if len(measures) < 2:
        return []
    rates = [(number, m.success_rate) for number, m in measures if m.success_rate.value is not None]
    return [*_success_highlights(rates), *_basin_highlights(measures, basins, bool(rates))]


def _success_highlights(rates: Sequence[tuple[int, Estimate]]) -> Iterator[str]:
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


def _basin_highlights(
    measures: Sequence[tuple[int, SampleMeasures]], basins: Sequence[Basin], rated: bool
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
            works = f", and {_success_rate(basin):.0%} of its attempts succeed" * rated
            yield f"`{basin.name}` went from {before:.0%} to {after:.0%} of the attempts{works}."
    working = shares([basin for basin in basins if _success_rate(basin) > _NEVER_WORKS])
    if rated and abs(working[1] - working[0]) >= _NOTABLE:
        moved = f"from {1 - working[0]:.0%} to {1 - working[1]:.0%}"
        yield f"Strategies that are rare or hardly ever succeed went {moved} of the attempts."


def _success_rate(basin: Basin) -> float:
    return sum(use.successes for use in basin.uses) / sum(use.attempts for use in basin.uses)
