"""The signal of clusters against task types. Only a fall counts: a low count alone does not."""

from collections.abc import Iterable
from typing import NamedTuple

from winnow.verdict.cohort import Cohort
from winnow.verdict.finding import Finding
from winnow.verdict.repertoire import Repertoire, type_totals
from winnow.verdict.signals import BASELINE, FIXED_PROMPTS

_EXPECTED = 5  # successes at its best rate, for a task type to count as still on offer
_LISTED = 3


class Clusters(NamedTuple):
    finding: Finding
    task_types: int | None = None
    shrank: bool = False


def clusters(
    cohort: Cohort, repertoire: Repertoire, declared: int | None, failures: bool, policy_moved: bool
) -> Clusters:
    """`policy_moved` is False where a change of prompts could have emptied a basin."""
    estimate, count = repertoire.count(cohort), len(repertoire.counted[cohort.number])
    most = max(map(len, repertoire.counted.values()))
    lost = listed(repertoire.basins.names[basin] for basin in repertoire.lost)
    shrank = bool(repertoire.lost) and count < most and policy_moved
    needed = declared or _on_offer(cohort, repertoire)

    def result(finding: Finding) -> Clusters:
        return Clusters(finding, needed, shrank)

    def unknown(note: str, wanted: str | None = None, doubt: bool = False) -> Clusters:
        return result(Finding("unknown", note, estimate, doubt, wanted))

    if needed is None:
        wanted = "Each episode's `task_type`, or their number (--task-types)."
        return unknown("No task types are known to hold the clusters against.", wanted)
    if len(repertoire.counted) == 1:
        return unknown(BASELINE)
    against = f"{count} for {needed} task type{'s' * (needed != 1)}"
    if shrank and count < needed:
        note = f"Clusters dropped from {most} to {against}. Lost beyond chance: {lost}."
        return result(Finding("collapsing", note, estimate))
    if repertoire.lost and policy_moved and repertoire.failing.sure:
        types = listed(repertoire.failing.sure)
        note = f"No cluster is left for the task type {types}. Lost beyond chance: {lost}."
        return result(Finding("collapsing", note, estimate))
    more = "More successes of each task type, 300 or more in all, or a further generation."
    if count < min(needed, most):
        why = "no loss is beyond chance yet" if policy_moved else "other prompts could explain it"
        note = f"Clusters went from {most} to {against}, but {why}."
        return unknown(note, more if policy_moved else FIXED_PROMPTS, doubt=True)
    if repertoire.failing.suspects:
        note = f"There are clusters enough, but success on {listed(repertoire.failing.suspects)} "
        return unknown(f"{note}may have fallen.", more, doubt=True)
    leaders, most_leaders = repertoire.leaders[cohort.number], max(repertoire.leaders.values())
    firm = len(repertoire.counted[cohort.number] - repertoire.falling.suspects)
    if repertoire.lost and leaders < min(needed, most_leaders):
        note = f"Clusters are {against}, but the types' main strategies went from {most_leaders} "
        return unknown(f"{note}to {leaders}.", more, doubt=True)
    if firm < needed <= count:
        return unknown(f"Clusters are {against}, but some may be emptying.", more, doubt=True)
    if not (failures or declared) and (gone := repertoire.solved.keys() - type_totals(cohort)):
        note = f"No success of {listed(gone)} is logged any more: it fails, or is not posed."
        wanted = "The failed attempts too, or --task-types if every type is still posed."
        return unknown(note, wanted, doubt=True)
    if needed < 2:
        return unknown("At most one task type has been solved, so clusters can show no collapse.")
    if count < needed:
        return unknown(f"Clusters are {against}, and have never been more, so none was lost.")
    return result(Finding("healthy", f"Clusters hold, at {against}.", estimate))


def _on_offer(cohort: Cohort, repertoire: Repertoire) -> int | None:
    """The task types that were once solved, and are still posed often enough to show it."""
    totals = type_totals(cohort)
    if not totals:
        return None
    posed = {name: attempts for name, (attempts, _) in totals.items()}
    return sum(
        bool(posed.get(name, 0) * rate >= _EXPECTED) for name, rate in repertoire.solved.items()
    )


def listed(names: Iterable[str]) -> str:
    quoted = [f"`{name}`" for name in sorted(names)]
    rest = len(quoted) - _LISTED
    return ", ".join(quoted[:_LISTED]) + (f" and {rest} more" if rest > 0 else "")
