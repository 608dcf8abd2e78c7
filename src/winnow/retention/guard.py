"""The guard: it loosens a rule one step for each alarm, and steps back when the signals recover."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from winnow.config.retention_spec import OWN, parse_generations
from winnow.config.settings import Guard, Retention
from winnow.records.diagnosis import VerdictSummary

_ALARMS, _HEALTHY = ("warning", "collapse"), ("steady", "pruning")
_SIZED = ("window", "top", "timescales")


class Intervention(BaseModel):
    """What the guard did about the last verdict, and the `measures` that are in force since."""

    action: Literal["escalate", "hold", "step back"]
    measures: list[str]
    reason: str


class Guarded(NamedTuple):
    rule: Retention
    decision: Intervention


def guard(
    rule: Retention, settings: Guard, verdicts: Sequence[VerdictSummary], generations: int
) -> Guarded:
    """Give the loosened rule and the latest decision, by going through the verdicts anew.

    `verdicts` are those since the guard began, and the last is on the last of `generations`.
    """
    ladder, calm = _ladder(rule, settings), 0  # `calm` counts the healthy verdicts in a row
    kind, size = parse_generations(rule.generations)
    decision = Intervention(action="hold", measures=[], reason="There is no verdict yet.")
    for known, summary in enumerate(verdicts, generations - len(verdicts) + 1):
        measures = decision.measures
        said = f"Generation {summary.generation} reads `{summary.verdict}`"
        calm = calm + 1 if summary.verdict in _HEALTHY and not summary.collapsing else 0
        idle = ["widen"] * (kind in _SIZED and known <= size)  # it keeps them all as it is
        if summary.verdict in _ALARMS:
            step = [name for name in ladder if name not in (*measures, *idle)][:1]
            done = f"so it adds `{step[0]}`" if step else "and no measure is left"
            reason = " ".join([f"{said}, {done}.", *summary.reasons[:2]])
            action: Literal["escalate", "hold"] = "escalate" if step else "hold"
            decision = Intervention(action=action, measures=[*measures, *step], reason=reason)
        elif measures and calm >= settings.patience:
            reason = f"{said}, and no signal reads collapsing, so it lifts `{measures[-1]}`."
            decision = Intervention(action="step back", measures=measures[:-1], reason=reason)
            calm = 0
        else:
            why = _why_hold(summary, calm, settings.patience) if measures else "which is no alarm"
            decision = Intervention(action="hold", measures=measures, reason=f"{said}, {why}.")
    changes = {key: value for name in decision.measures for key, value in ladder[name].items()}
    return Guarded(rule.model_copy(update=changes), decision)


def _why_hold(summary: VerdictSummary, calm: int, patience: int) -> str:
    if summary.collapsing:
        return f"but {' and '.join(summary.collapsing)} still reads collapsing"
    return f"{calm} of {patience} healthy verdicts in a row" if calm else "which shows no recovery"


def _ladder(rule: Retention, settings: Guard) -> dict[str, dict[str, Any]]:
    """The measures in order, less those that would leave this rule as it is."""
    kind, size = parse_generations(rule.generations)
    ladder: dict[str, dict[str, Any]] = {}
    if kind not in ("all", OWN):
        sized = kind in _SIZED
        ladder["widen"] = {"generations": f"{kind}:{2 * int(size) + 1}" if sized else "all"}
    if (rule.top_share or rule.best_per_prompt) and rule.temperature < settings.temperature:
        ladder["sample"] = {"temperature": settings.temperature}
    if rule.cap is None or rule.cap > settings.cap:
        ladder["cap"] = {"cap": settings.cap}
    if (rule.reseed or 0) < settings.reseed:
        ladder["reseed"] = {"reseed": settings.reseed}
    return ladder
