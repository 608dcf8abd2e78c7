"""Which lineages are still the same model at a generation."""

from collections.abc import Mapping
from typing import Any

Lineages = Mapping[str, Mapping[str, Any]]


def rule_at(lineages: Lineages, name: str, generation: int) -> str:
    """The rule that picks a generation's rows: `all` wherever it is known to drop nothing."""
    fork, rule = lineages[name]["fork"], lineages[name]["retention"]
    if fork and generation < fork["generation"]:
        return rule_at(lineages, fork["lineage"], generation)
    kind, _, size = rule.partition(":")
    return "all" if kind in ("window", "top") and generation - 1 <= int(size) else str(rule)


def sharers(lineages: Lineages, name: str, generation: int) -> list[str]:
    """The lineages that have picked the same rows as this one so far, itself included."""

    def ancestry(lineage: str) -> list[str]:
        return [rule_at(lineages, lineage, earlier) for earlier in range(2, generation + 1)]

    own = ancestry(name)
    return [other for other in lineages if ancestry(other) == own]
