"""The five findings of a generation, from sources that are not all measured at every one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from winnow.diagnosis.verdict import series_signals as series
from winnow.diagnosis.verdict.finding import Finding
from winnow.diagnosis.verdict.run import Measured
from winnow.diagnosis.verdict.split_history import GenerationSignals, SplitHistory
from winnow.diagnosis.verdict.thresholds import ENOUGH_SUCCESSES
from winnow.records.diagnosis import Verdict
from winnow.util.stats import Estimate

_FRESH_FOR = 2  # generations


# MERGED: From the five signals of a generation to its verdict.

OF_COLLAPSE = ("clusters", "pass_at_k", "held_out")


class Decision(NamedTuple):
    verdict: Verdict
    headline: str


def decide(findings: Mapping[str, Finding], fell: bool, late: bool, successes: int) -> Decision:
    """`fell` is whether diversity fell, and `late` whether it goes on after success levelled."""
    readings = [findings[name].reading for name in OF_COLLAPSE]
    if "collapsing" in readings:
        if fell:
            return Decision("collapse", "Diversity fell, and took something needed with it.")
        return Decision("warning", "The model is losing ability, with no sure fall in diversity.")
    if late:
        return Decision("warning", "Diversity is still falling after success has levelled off.")
    if findings["entropy"].reading == "collapsing":
        return Decision("warning", "Entropy is collapsing.")
    if successes < ENOUGH_SUCCESSES:
        counts = f"{successes} successes, and {ENOUGH_SUCCESSES} are the least"
        return Decision("inconclusive", f"There is too little data: this generation has {counts}.")
    if any(findings[name].doubt for name in OF_COLLAPSE):
        return Decision("inconclusive", "A signal of collapse may be falling, but not surely yet.")
    if "healthy" not in readings:
        opening = "Diversity fell, but no" if fell else "No"
        return Decision("inconclusive", f"{opening} signal of collapse can be measured.")
    if fell and findings["variance"].reading == "collapsing":
        return Decision("pruning", "Little diversity is left, but no measurable ability is lost.")
    if fell:
        return Decision("pruning", "Diversity fell, and the measurable signals of collapse hold.")
    if findings["variance"].reading == "unknown":
        return Decision("inconclusive", "The data cannot tell whether diversity has fallen.")
    return Decision("steady", "Diversity has not fallen, and nothing else has.")


class Source(NamedTuple):
    name: str
    track: SplitHistory


class Evidence(NamedTuple):
    findings: dict[str, Finding]
    fell: bool
    successes: int
    decision: Decision


def weigh(
    numbers: Sequence[int],
    diversity: Sequence[Source],
    passes: Sequence[Source],
    held_out: Sequence[Measured],
    entropy: Sequence[Measured],
) -> Iterator[Evidence]:
    """For each generation. `diversity` and `passes` list their sources, the preferred first."""
    fell_in: int | None = None
    alarm: tuple[int, int, Evidence] | None = None  # its generation, and that one's attempts
    for position, number in enumerate(numbers):
        stops = [stop for source in diversity if (stop := source.track.latest(number))]
        fell = any(stop.variance.fell or stop.clusters.shrank for stop in stops)
        fell_in = (number if fell_in is None else fell_in) if fell else None
        oldest = numbers[max(0, position - _FRESH_FOR)]
        now = _Moment(number, oldest if fell_in is None else max(oldest, fell_in))
        findings = {
            "variance": now.of_tracks(diversity, lambda stop: stop.variance.finding),
            "clusters": now.of_tracks(diversity, lambda stop: stop.clusters.finding),
            "pass_at_k": now.of_tracks(passes, lambda stop: stop.pass_at_k),
            "held_out": now.of_series(held_out, series.held_out),
            "entropy": now.of_series(entropy, series.entropy),
        }
        newest = [stop.cohort for stop in stops if stop.cohort.number == number]
        newest = newest or [stop.cohort for stop in stops]
        successes = max((len(cohort.won) for cohort in newest), default=0)
        attempts = max((len(cohort.tried) for cohort in newest), default=0)
        decision = decide(findings, fell, any(stop.variance.late for stop in stops), successes)
        if position == 0:
            decision = Decision("inconclusive", "One generation cannot show a change.")
        evidence = Evidence(findings, fell, successes, decision)
        if alarm and attempts < alarm[1] / 2 and _too_weak_to_lift(evidence, alarm[2]):
            evidence = _standing(evidence, alarm[0], alarm[2])
        else:
            raised = decision.verdict in ("warning", "collapse")
            alarm = (number, attempts, evidence) if raised else None
        yield evidence


class _Moment(NamedTuple):
    number: int
    oldest: int  # a healthy reading from before this generation vouches for nothing

    def of_tracks(
        self, sources: Sequence[Source], pick: Callable[[GenerationSignals], Finding]
    ) -> Finding:
        """An alarm from any source wins. The value shown is always the preferred source's."""
        found = [
            (source.name, self._aged(pick(stop), stop.cohort.number))
            for source in sources
            if (stop := source.track.latest(self.number))
        ]
        if not found:
            return Finding("unknown", "No evaluation had been run by this generation.")
        name, best = max(
            found,
            key=lambda f: (f[1].reading == "collapsing", f[1].reading != "unknown" or f[1].doubt),
        )
        if name == sources[0].name:
            return best
        shown = found[0][1].estimate if found[0][0] == sources[0].name else Estimate()
        return replace(best, note=f"In the {name} runs: {best.note}", estimate=shown)

    def of_series(
        self, points: Sequence[Measured], read: Callable[[Sequence[Measured]], Finding]
    ) -> Finding:
        known = [point for point in points if point.generation <= self.number]
        return self._aged(read(known), known[-1].generation if known else self.number)

    def _aged(self, finding: Finding, measured: int) -> Finding:
        if measured == self.number:
            return finding
        if finding.reading == "healthy" and measured < self.oldest:
            note = f"Too old to count, as of generation {measured}: {finding.note}"
            return Finding("unknown", note, wanted="Each signal at the latest generation too.")
        note = f"As of generation {measured}: {finding.note}"
        return replace(finding, note=note, estimate=Estimate())


def _too_weak_to_lift(now: Evidence, alarm: Evidence) -> bool:
    verdicts = now.decision.verdict, alarm.decision.verdict
    return verdicts[0] == "inconclusive" or verdicts == ("warning", "collapse")


def _standing(now: Evidence, raised: int, alarm: Evidence) -> Evidence:
    """A step that is still being written must not erase an alarm."""
    kept = {
        name: replace(
            f, note=f"As of generation {raised}: {f.note}", estimate=now.findings[name].estimate
        )
        for name, f in alarm.findings.items()
        if f.reading == "collapsing"
    }
    headline = f"{alarm.decision.headline} This generation is too small to show otherwise."
    decision = Decision(alarm.decision.verdict, headline)
    return Evidence(now.findings | kept, alarm.fell, now.successes, decision)
