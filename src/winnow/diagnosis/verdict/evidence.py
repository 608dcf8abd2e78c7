"""Gather all that was known by each generation, from both splits and from the logged metrics.

Not every signal is measured in every generation, so an older finding may stand in, with its date.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from winnow.diagnosis.replies.symptoms import Symptom
from winnow.diagnosis.verdict import series_signals, thresholds
from winnow.diagnosis.verdict.finding import Finding
from winnow.diagnosis.verdict.run import Run, SeriesPoint
from winnow.diagnosis.verdict.split_history import SplitHistory
from winnow.util.stats import Estimate

_FRESH_FOR = 2  # generations for which a healthy finding still counts


@dataclass(frozen=True)
class Evidence:
    """What the verdict on one generation is taken from."""

    name: str  # such as "step 40"
    findings: dict[str, Finding]  # the five signals
    success: Finding
    symptoms: list[Symptom]
    diversity_notes: list[str]  # how diversity fell, if it surely did
    narrower_attempts: str | None
    attempts: int
    successes: int
    never_succeeded: int  # the attempts so far, if they are enough and none has succeeded
    stalled: str | None  # how few of them have succeeded, if hardly any have

    @property
    def ability(self) -> list[Finding]:
        """The findings on what the model can do, the best evidence first."""
        return [self.findings["held_out"], self.success, self.findings["pass_at_k"]]

    @property
    def diversity_fell(self) -> bool:
        return bool(self.diversity_notes)

    @property
    def narrowing(self) -> list[str]:
        """Describe each sign of narrowing, the surest first."""
        entropy = self.findings["entropy"]
        signs = [self.narrower_attempts, entropy.note if entropy.reading == "collapsing" else None]
        return [*self.diversity_notes, *filter(None, signs)]


def gather_evidence(
    run: Run,
    training: SplitHistory,
    for_diversity: Sequence[SplitHistory],
    for_pass_at_k: Sequence[SplitHistory],
    entropy: Sequence[SeriesPoint],
) -> Iterator[Evidence]:
    """Yield the evidence of each generation. The preferred split is listed first."""
    numbers = list(training.signals)
    fell_in: int | None = None
    for position, number in enumerate(numbers):
        latest = [signals for split in for_diversity if (signals := split.latest(number))]
        notes = [
            note if split is for_diversity[0] else _in_split(split, note)
            for split in for_diversity
            if (signals := split.latest(number))
            for note in signals.diversity_notes
        ]
        fell_in = (number if fell_in is None else fell_in) if notes else None
        oldest = numbers[max(0, position - _FRESH_FOR)]
        known = _KnownBy(run, number, oldest if fell_in is None else max(oldest, fell_in))
        samples = [signals.sample for signals in latest]
        newest = [sample for sample in samples if sample.number == number] or samples
        yield Evidence(
            name=f"{run.unit} {number}",
            findings={
                "variance": known.from_splits(for_diversity, "variance"),
                "clusters": known.from_splits(for_diversity, "clusters"),
                "pass_at_k": known.from_splits(for_pass_at_k, "pass_at_k"),
                "held_out": known.held_out(numbers),
                "entropy": known.entropy(entropy),
            },
            success=known.success(for_diversity, training),
            symptoms=next((signals.symptoms for signals in latest if signals.symptoms), []),
            diversity_notes=notes,
            narrower_attempts=next(filter(None, (s.narrower_attempts for s in latest)), None),
            attempts=max((len(sample.tried) for sample in newest), default=0),
            successes=max((len(sample.won) for sample in newest), default=0),
            never_succeeded=_never_succeeded(run, [training, *for_diversity], number),
            stalled=_stalled([training, *for_diversity], number),
        )


def _in_split(split: SplitHistory, note: str) -> str:
    """Say where a finding is from, if that is not the preferred split."""
    return f"In the {split.name} runs: {note}"


def _never_succeeded(run: Run, splits: Sequence[SplitHistory], number: int) -> int:
    so_far = {s.sample for split in splits for n, s in split.signals.items() if n <= number}
    judged = [sample for sample in so_far if sample.judged]
    unsampled = any(totals.successes for n, totals in run.totals.items() if n <= number)
    logged = any(point.value for point in run.logged_success if point.generation <= number)
    if unsampled or logged or any(sample.won for sample in judged):
        return 0
    attempts = sum(len(sample.tried) for sample in judged)
    return attempts if attempts >= thresholds.LEAST_FAILURES else 0


def _stalled(splits: Sequence[SplitHistory], number: int) -> str | None:
    """Describe a run in which hardly any attempt succeeds, and failures all earn one reward."""
    so_far = {s.sample for split in splits for n, s in split.signals.items() if n <= number}
    judged = [sample for sample in so_far if sample.judged]
    attempts, won = sum(len(s.tried) for s in judged), sum(len(s.won) for s in judged)
    if attempts < thresholds.LEAST_STALLED or won > thresholds.HARDLY_ANY * attempts:
        return None
    if len({e.reward for sample in judged for e in sample.tried if not e.success}) > 1:
        return None
    return f"Only {won:,} of {attempts:,} attempts ({won / attempts:.1%}) succeeded."


class _KnownBy(NamedTuple):
    """Looks up the latest finding on a signal, as it was known by generation `number`."""

    run: Run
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
        return replace(best, note=_in_split(split, best.note), estimate=shown)

    def success(self, splits: Sequence[SplitHistory], training: SplitHistory) -> Finding:
        """Read success from the episodes, or from the trainer's metric, which covers more."""
        found = self.from_splits(splits, "success")
        points = self._known(self.run.logged_success)
        if not points or points[-1].generation != self.number:
            return found
        logged = series_signals.logged_success(points, self.run, training.prompt_change)
        if logged.reading == "collapsing" and (logged.dead or not found.dead):
            return logged
        if logged.reading == "collapsing":  # the lead chart is of the trainer's metric
            return replace(found, note=f"{found.note} {logged.note}")
        if found.reading == "collapsing" or (
            found.reading != "unknown" and not found.on_fresh_prompts
        ):
            return found
        return logged if logged.reading == "healthy" or logged.doubt else found

    def held_out(self, numbers: Sequence[int]) -> Finding:
        """Read the validation scores, each at its own step. The last generation knows them all."""
        points = self.run.held_out
        if self.number != numbers[-1]:
            points = self._known(points)
        if not points and self.run.held_out:
            return Finding("unknown", f"There was no {self.run.held_out_name} yet.")
        later = (n for n in numbers if points and n >= points[-1].generation)
        measured = next(later, self.number)
        found = self._dated(series_signals.held_out(points, self.run), measured)
        return replace(found, off_task=self.run.live_worlds)

    def entropy(self, points: Sequence[SeriesPoint]) -> Finding:
        known = self._known(points)
        measured = known[-1].generation if known else self.number
        return self._dated(series_signals.entropy(known, self.run), measured)

    def _known(self, points: Sequence[SeriesPoint]) -> list[SeriesPoint]:
        return [point for point in points if point.generation <= self.number]

    def _dated(self, finding: Finding, measured: int) -> Finding:
        if measured == self.number:
            return finding
        date = f"{self.run.unit} {measured}"
        if finding.reading == "healthy" and measured < self.oldest:
            note = f"Too old to count, as of {date}: {finding.note}"
            return Finding("unknown", note, wanted="Each signal at the latest generation too.")
        note = f"As of {date}: {finding.note}"
        return replace(finding, note=note, estimate=Estimate(), current=False)
