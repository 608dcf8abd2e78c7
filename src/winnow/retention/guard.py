"""The guard: after an alarm it sets a rule aside, and balances the successes of all generations."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel

from winnow.config.settings import Guard, Retention
from winnow.records.diagnosis import VerdictSummary

_ALARMS, _HEALTHY = ("warning", "collapse"), ("steady", "pruning")
# The steps of a rule that stay in force: its screens for bad text, what it adds, and its budgets.
_KEPT = {"drop_degenerate", "distinct", "rehearsal", "rows", "steps"}


class Intervention(BaseModel):
    """What the guard did about the last verdict, and the `measures` that are in force since."""

    action: Literal["escalate", "hold", "step back"]
    measures: list[str]
    reason: str


class Guarded(NamedTuple):
    rule: Retention
    decision: Intervention


def guard(rule: Retention, settings: Guard, verdicts: Sequence[VerdictSummary]) -> Guarded:
    """Give the rule in force and the latest decision, from the verdicts since the guard began.

    It steps back after `patience` healthy verdicts in a row. It then needs twice as many the next
    time, since a rule that has narrowed a model once will do so again.
    """
    patience, calm = settings.patience, 0  # `calm` counts the healthy verdicts in a row
    decision = Intervention(action="hold", measures=[], reason="There is no verdict yet.")
    for summary in verdicts:
        measures = decision.measures
        said = f"Generation {summary.generation} reads `{summary.verdict}`"
        calm = calm + 1 if summary.verdict in _HEALTHY and not summary.collapsing else 0
        if summary.verdict in _ALARMS and not measures:
            done = f"{said}, so the guard balances the successes of all generations."
            reason = " ".join([done, *summary.reasons[:2]])
            decision = Intervention(action="escalate", measures=["balance"], reason=reason)
        elif measures and calm >= patience:
            reason = f"{said}, and no signal reads collapsing, so the lineage's own rule is back."
            decision = Intervention(action="step back", measures=[], reason=reason)
            patience *= 2
        else:
            why = _why_hold(summary, calm, patience) if measures else "which is no alarm"
            decision = Intervention(action="hold", measures=measures, reason=f"{said}, {why}.")
    if decision.measures:
        rule = Retention(balance=True, **rule.model_dump(include=_KEPT))
    return Guarded(rule, decision)


def _why_hold(summary: VerdictSummary, calm: int, patience: int) -> str:
    if summary.collapsing:
        return f"and {' and '.join(summary.collapsing)} still reads collapsing"
    return f"{calm} of {patience} healthy verdicts in a row" if calm else "which shows no recovery"
