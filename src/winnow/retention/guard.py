"""The guard: it loosens a rule one step for each alarm, and steps back when the signals recover."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from winnow.config import Guard, Retention
from winnow.plan.rules import OWN, parse_generations
from winnow.retention.history import Standing

_ALARMS, _HEALTHY = ("warning", "collapse"), ("steady", "pruning")


class Decision(BaseModel):
    """What the guard did about the last verdict, and the `measures` that are in force since."""

    action: Literal["escalate", "hold", "step back"]
    measures: list[str]
    reason: str


class Guarded(NamedTuple):
    rule: Retention
    decision: Decision


def guard(rule: Retention, settings: Guard, verdicts: Sequence[Standing]) -> Guarded:
    """The rule as it stands after the verdicts since the guard began. It keeps no other state."""
    ladder = _ladder(rule, settings)
    names = list(ladder)
    level = calm = 0
    decision = Decision(action="hold", measures=[], reason="There is no verdict yet.")
    for standing in verdicts:
        before = level
        said = f"Generation {standing.generation} reads `{standing.verdict}`"
        calm = calm + 1 if standing.verdict in _HEALTHY else 0
        if standing.verdict in _ALARMS:
            level = min(level + 1, len(names))
            done = f"so it adds `{names[before]}`" if level > before else "and no measure is left"
            reason = " ".join([f"{said}, {done}.", *standing.reasons[:2]])
        elif level and calm >= settings.patience:
            level, calm = level - 1, 0
            reason = f"{said}, and the signals have recovered, so it lifts `{names[level]}`."
        elif level and calm:
            reason = f"{said}: {calm} of the {settings.patience} healthy verdicts it waits for."
        else:
            reason = f"{said}, which is {'no sign of recovery' if level else 'no alarm'}."
        action: Any = "hold" if level == before else "escalate" if level > before else "step back"
        decision = Decision(action=action, measures=names[:level], reason=reason)
    changes = {key: value for name in names[:level] for key, value in ladder[name].items()}
    return Guarded(rule.model_copy(update=changes), decision)


def _ladder(rule: Retention, settings: Guard) -> dict[str, dict[str, Any]]:
    """The measures in order, less those that would leave this rule as it is."""
    kind, size = parse_generations(rule.generations)
    ladder: dict[str, dict[str, Any]] = {}
    if kind not in ("all", OWN):
        sized = kind in ("window", "top", "timescales")
        ladder["widen"] = {"generations": f"{kind}:{2 * int(size) + 1}" if sized else "all"}
    if (rule.top_share or rule.best_per_prompt) and rule.temperature < settings.temperature:
        ladder["sample"] = {"temperature": settings.temperature}
    if rule.cap is None:
        ladder["cap"] = {"cap": settings.cap}
    if (rule.reseed or 0) < settings.reseed:
        ladder["reseed"] = {"reseed": settings.reseed}
    return ladder
