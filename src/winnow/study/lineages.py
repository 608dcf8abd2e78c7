"""Which lineages are still the same model at a generation."""

from collections.abc import Mapping
from typing import Any

from winnow.config.retention_spec import parse_generations

Settings = Mapping[str, Any]
_FIRST_GUARDED = 3  # generation 1 has no verdict but `inconclusive`


def rule_at(settings: Settings, name: str, generation: int) -> dict[str, Any]:
    """The rule or objective that makes a generation, spelt alike where it is known to be alike."""
    lineage = settings["lineages"][name]
    fork = lineage["fork"]
    if fork and generation < fork["generation"]:
        return rule_at(settings, fork["lineage"], generation)
    if lineage["objective"]:
        return dict(lineage["objective"])
    steps = None if settings["training"]["epochs"] else settings["training"]["steps"]
    rule = {"rehearsal": settings["rehearsal"]["share"], "steps": steps}
    rule |= {key: value for key, value in lineage["retention"].items() if value is not None}
    if lineage["guard"] and generation >= _FIRST_GUARDED:
        since = max(fork["generation"] if fork else 0, _FIRST_GUARDED) - 1  # its first verdict
        return rule | {"guard": lineage["guard"] | {"since": since}}
    kind, size = parse_generations(rule["generations"])
    whole = {"window": size, "top": size, "timescales": size, "adaptive": 1}.get(kind, 0)
    return rule | {"generations": "all"} if generation - 1 <= whole else rule


def sharers(settings: Settings, name: str, generation: int) -> list[str]:
    """The lineages that have picked the same rows as this one so far, itself included."""
    names = list(settings["lineages"])
    for earlier in range(generation, 1, -1):
        own = rule_at(settings, name, earlier)
        names = [other for other in names if rule_at(settings, other, earlier) == own]
    return names
