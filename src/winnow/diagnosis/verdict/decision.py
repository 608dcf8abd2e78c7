"""Gather the five findings of each generation, and turn them into its verdict.

Not every signal is measured in every generation, so an older finding may stand in, with its date.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from winnow.diagnosis.verdict import series_signals
from winnow.diagnosis.verdict.finding import Finding
from winnow.diagnosis.verdict.run import SeriesPoint
from winnow.diagnosis.verdict.split_history import SplitHistory
from winnow.diagnosis.verdict.thresholds import ENOUGH_SUCCESSES
from winnow.records.diagnosis import Verdict
from winnow.util.stats import Estimate

COLLAPSE_SIGNALS = ("clusters", "pass_at_k", "held_out")  # these tell collapse from pruning
_FRESH_FOR = 2  # generations for which a healthy finding still counts


class Decision(NamedTuple):
    """The verdict on one generation, and what it rests on."""

    verdict: Verdict
    headline: str
    findings: dict[str, Finding]
    diversity_fell: bool
    successes: int


def decide_each(
    numbers: Sequence[int],
    for_diversity: Sequence[SplitHistory],
    for_pass_at_k: Sequence[SplitHistory],
    held_out: Sequence[SeriesPoint],
    entropy: Sequence[SeriesPoint],
) -> Iterator[Decision]:
    """Decide each generation from what was known by then. The preferred split is listed first."""
    fell_in: int | None = None
    alarm: Decision | None = None
    alarm_in = alarm_attempts = 0
    for position, number in enumerate(numbers):
        latest = [signals for split in for_diversity if (signals := split.latest(number))]
        fell = any(s.variance.diversity_fell or s.clusters.diversity_fell for s in latest)
        fell_in = (number if fell_in is None else fell_in) if fell else None
        oldest = numbers[max(0, position - _FRESH_FOR)]
        known = _KnownBy(number, oldest if fell_in is None else max(oldest, fell_in))
        findings = {
            "variance": known.from_splits(for_diversity, "variance"),
            "clusters": known.from_splits(for_diversity, "clusters"),
            "pass_at_k": known.from_splits(for_pass_at_k, "pass_at_k"),
            "held_out": known.from_series(held_out, series_signals.held_out),
            "entropy": known.from_series(entropy, series_signals.entropy),
        }
        samples = [signals.sample for signals in latest]
        newest = [sample for sample in samples if sample.number == number] or samples
        successes = max((len(sample.won) for sample in newest), default=0)
        attempts = max((len(sample.tried) for sample in newest), default=0)
        verdict, headline = _verdict(
            findings, fell, any(s.variance.late for s in latest), successes
        )
        if position == 0:
            verdict, headline = "inconclusive", "One generation cannot show a change."
        decision = Decision(verdict, headline, findings, fell, successes)
        if alarm and attempts < alarm_attempts / 2 and _is_milder(verdict, alarm.verdict):
            decision = _keep_alarm(decision, alarm, alarm_in)
        else:
            alarm = decision if verdict in ("warning", "collapse") else None
            alarm_in, alarm_attempts = number, attempts
        yield decision


def _verdict(
    findings: Mapping[str, Finding], fell: bool, late: bool, successes: int
) -> tuple[Verdict, str]:
    """The first verdict that fits, and its headline. `fell` and `late` are as in `Finding`."""
    readings = [findings[name].reading for name in COLLAPSE_SIGNALS]
    if "collapsing" in readings:
        if fell:
            return "collapse", "Diversity fell, and took something needed with it."
        return "warning", "The model is losing ability, with no sure fall in diversity."
    if late:
        return "warning", "Diversity is still falling after success has levelled off."
    if findings["entropy"].reading == "collapsing":
        return "warning", "Entropy is collapsing."
    if successes < ENOUGH_SUCCESSES:
        counts = f"{successes} successes, and {ENOUGH_SUCCESSES} are the least"
        return "inconclusive", f"There is too little data: this generation has {counts}."
    if any(findings[name].doubt for name in COLLAPSE_SIGNALS):
        return "inconclusive", "A signal of collapse may be falling, but not surely yet."
    if "healthy" not in readings:
        opening = "Diversity fell, but no" if fell else "No"
        return "inconclusive", f"{opening} signal of collapse can be measured."
    if fell and findings["variance"].reading == "collapsing":
        return "pruning", "Little diversity is left, but no measurable ability is lost."
    if fell:
        return "pruning", "Diversity fell, and the measurable signals of collapse hold."
    if findings["variance"].reading == "unknown":
        return "inconclusive", "The data cannot tell whether diversity has fallen."
    return "steady", "Diversity has not fallen, and nothing else has."


class _KnownBy(NamedTuple):
    """Looks up the latest finding on a signal, as it was known by generation `number`."""

    number: int
    oldest: int  # a healthy finding from before this generation no longer counts

    def from_splits(self, splits: Sequence[SplitHistory], signal: str) -> Finding:
        """The most telling finding of any split, an alarm first, with the first split's value."""
        found = {
            split: self._dated(getattr(latest, signal), latest.sample.number)
            for split in splits
            if (latest := split.latest(self.number))
        }
        if not found:
            return Finding("unknown", "No evaluation had been run by this generation.")
        split, best = max(
            found.items(),
            key=lambda f: (f[1].reading == "collapsing", f[1].reading != "unknown" or f[1].doubt),
        )
        if split is splits[0]:
            return best
        shown = found[splits[0]].estimate if splits[0] in found else Estimate()
        return replace(best, note=f"In the {split.name} runs: {best.note}", estimate=shown)

    def from_series(
        self, points: Sequence[SeriesPoint], read: Callable[[Sequence[SeriesPoint]], Finding]
    ) -> Finding:
        known = [point for point in points if point.generation <= self.number]
        return self._dated(read(known), known[-1].generation if known else self.number)

    def _dated(self, finding: Finding, measured: int) -> Finding:
        if measured == self.number:
            return finding
        if finding.reading == "healthy" and measured < self.oldest:
            note = f"Too old to count, as of generation {measured}: {finding.note}"
            return Finding("unknown", note, wanted="Each signal at the latest generation too.")
        note = f"As of generation {measured}: {finding.note}"
        return replace(finding, note=note, estimate=Estimate())


def _is_milder(verdict: Verdict, alarm: Verdict) -> bool:
    """Whether a verdict weakens an alarm without showing a recovery."""
    return verdict == "inconclusive" or (verdict, alarm) == ("warning", "collapse")


def _keep_alarm(now: Decision, alarm: Decision, raised: int) -> Decision:
    """Carry an alarm into a small generation, such as a step that is still being written."""
    kept = {
        name: replace(
            f, note=f"As of generation {raised}: {f.note}", estimate=now.findings[name].estimate
        )
        for name, f in alarm.findings.items()
        if f.reading == "collapsing"
    }
    headline = f"{alarm.headline} This generation is too small to show otherwise."
    return alarm._replace(headline=headline, findings=now.findings | kept, successes=now.successes)
