"""Truncation and the reasons for failure, as columns, as failures.csv and in the summary."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from winnow.records.failures import Failures
from winnow.util.terminal import one_line
from winnow.util.text import aligned

COLUMNS = ("seed", "lineage", "generation", "split", "reason", "attempts", "share")
_MOST_REASONS = 10  # in the table, for each generation and split
_OTHER = "other reasons"
_WIDTH = 100  # characters


class GenerationFailures(NamedTuple):
    key: dict[str, Any]  # seed, lineage, generation
    unseen: Failures
    live: Failures


def failure_columns(g: GenerationFailures) -> dict[str, Any]:
    """The columns of generations.csv."""
    reason, count = next(iter(g.unseen.commonest()), (None, 0))
    return {
        "truncated": g.unseen.share(g.unseen.truncated),
        "live_truncated": g.live.share(g.live.truncated),
        "commonest_failure": reason and one_line(reason, _WIDTH),
        "commonest_failure_share": g.unseen.share(count),
    }


def failure_rows(g: GenerationFailures) -> list[dict[str, Any]]:
    rows = []
    for split, failures in (("evaluation", g.unseen), ("rollout", g.live)):
        reasons = failures.commonest()
        if rest := sum(count for _, count in reasons[_MOST_REASONS:]):
            reasons[_MOST_REASONS:] = [(_OTHER, rest)]
        for reason, count in reasons:
            cells = (split, one_line(reason, _WIDTH), count, failures.share(count))
            rows.append(g.key | dict(zip(COLUMNS[3:], cells, strict=True)))
    return rows


def why_it_fails(
    generations: Sequence[GenerationFailures], models: Mapping[tuple[str, int], str]
) -> list[str]:
    """The summary's lines, over all seeds. `models` names each lineage and generation to show."""
    if not generations:
        return []
    pooled: dict[tuple[str, int], Failures] = defaultdict(Failures)
    for g in generations:
        pooled[g.key["lineage"], g.key["generation"]] += g.unseen
    table = [["model", "cut off", "commonest reasons for failure"]]
    for key, model in models.items():
        own = pooled[key]
        reasons = [f"{own.share(n):.0%} {one_line(it, 45)}" for it, n in own.commonest()[:2]]
        table.append([model, f"{own.share(own.truncated) or 0:.0%}", "; ".join(reasons) or "none"])
    lines = ["", "Why those attempts fail:", *aligned(table)]
    (lineage, generation), worst = max(
        pooled.items(), key=lambda it: (bool(it[1].advice()), it[1].share(it[1].truncated) or 0)
    )
    if advice := worst.advice():
        said = f"In generation {generation} of {lineage}, {advice}"
        lines += textwrap.wrap(said, _WIDTH, break_on_hyphens=False)
    return [
        *lines,
        "`winnow show --reasons` counts all reasons, and `--reason TEXT --full` prints them.",
    ]
