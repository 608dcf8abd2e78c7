"""The built-in retention rules."""

from collections.abc import Iterable

from winnow import plugins
from winnow.errors import WinnowError
from winnow.records import TrainingRow
from winnow.retention.history import Export, History, Rule


def keep_all(history: History) -> list[TrainingRow]:
    return _rows(history.exports, "every generation is kept")


def window(history: History, size: int) -> list[TrainingRow]:
    return _rows(history.exports[-size:], f"among the last {size} generations")


def top(history: History, size: int) -> list[TrainingRow]:
    """Of two generations with the same success rate, the later ranks higher."""
    ranked = sorted(history.exports, key=lambda e: (e.success_rate or 0.0, e.generation))
    best = sorted(ranked[-size:], key=lambda export: export.generation)
    return _rows(best, f"among the top {size} generations by success rate")


def _rows(exports: Iterable[Export], reason: str) -> list[TrainingRow]:
    return [row.model_copy(update={"reason": reason}) for export in exports for row in export.rows]


def select(name: str, history: History) -> list[TrainingRow]:
    """Apply the rule that a config names: `all`, `window:N`, `top:N`, or a dotted path."""
    kind, _, size = name.partition(":")
    if kind in ("window", "top"):
        return (window if kind == "window" else top)(history, int(size))
    rule: Rule = plugins.load(name, {"all": keep_all})
    chosen = rule(history)
    rows = list(chosen) if isinstance(chosen, Iterable) else None
    if rows is None or not all(isinstance(row, TrainingRow) for row in rows):
        raise WinnowError(f"The rule `{name}` must return rows, such as those of history.exports.")
    unexplained = {"reason": f"chosen by {name}"}
    return [row.model_copy(update=unexplained) if row.reason == "verified" else row for row in rows]
