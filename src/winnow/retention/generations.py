"""The first step of a retention rule: choose the generations whose successes are kept."""

import inspect
from collections.abc import Iterable
from typing import Any

from winnow.config import plugins
from winnow.config.retention_spec import OWN, parse_generations
from winnow.errors import WinnowError
from winnow.records import TrainingRow
from winnow.retention.history import Export, History, drift
from winnow.retention.success import Success, count_for, in_order, successes_in


def pick_generations(name: str, history: History) -> list[Success]:
    kind, number = parse_generations(name)
    if kind == OWN:
        return own_rule(plugins.load(name, {}), name, history)
    if kind == "all":
        return _whole(history.exports, "every generation is kept")
    if kind in ("adaptive", "revalidated"):
        return (adaptive if kind == "adaptive" else revalidated)(history, number)
    return {"window": window, "top": top, "timescales": timescales}[kind](history, int(number))


def window(history: History, size: int) -> list[Success]:
    return _whole(history.exports[-size:], f"among the last {size} generations")


def top(history: History, size: int) -> list[Success]:
    """Keep the generations with the best success rates. A tie goes to the later."""
    ranked = sorted(history.exports, key=lambda e: (e.success_rate or 0.0, e.generation))
    best = sorted(ranked[-size:], key=lambda export: export.generation)
    return _whole(best, f"among the top {size} generations by success rate")


def adaptive(history: History, tolerance: float) -> list[Success]:
    """Keep the last generation, and those before it until one has drifted by `tolerance`."""
    size = 1
    for export in reversed(history.exports[:-1]):
        lost = drift(history.replays[success.source] for success in successes_in(export.rows))
        if lost is not None and lost >= tolerance:
            break
        size += 1
    return _whole(history.exports[-size:], f"drift leaves a window of {size}")


def timescales(history: History, size: int) -> list[Success]:
    """Keep `size` generations whole, half of twice as many before, a quarter of the next, ...

    The draw has no seed, so an episode that has left the buffer never comes back.
    """
    kept = []
    for age, export in zip(range(len(history.exports) - 1, -1, -1), history.exports, strict=True):
        share = 0.5 ** ((age // size + 1).bit_length() - 1)
        pool = _whole([export], f"its timescale keeps {share:.0%}")
        drawn = sorted(pool, key=lambda success: success.uniform("timescales"))
        kept += in_order(pool, drawn[: count_for(share, len(pool))])
    return kept


def revalidated(history: History, tolerance: float) -> list[Success]:
    """Keep episodes whose strategy succeeds today, and has drifted by less than `tolerance`."""
    kept = []
    for success in _whole(history.exports):
        replayed = history.replays[success.source]
        if replayed.today > 0 and (drift([replayed]) or 0.0) < tolerance:
            kept.append(success.because(f"works in {replayed.today:.0%} of today's worlds"))
    return kept


def own_rule(rule: Any, name: str, history: History) -> list[Success]:
    """Apply a user's rule: a function, or a class whose instances can be called."""
    rule = rule() if inspect.isclass(rule) else rule
    chosen = rule(history) if callable(rule) else None
    rows = list(chosen) if isinstance(chosen, Iterable) else None
    if rows is None or not all(isinstance(row, TrainingRow) for row in rows):
        raise WinnowError(
            f"The rule `{name}` must take a history, and must return rows, such as those of "
            "history.exports."
        )
    return [
        success.because(f"chosen by {name}" if reason == "verified" else reason)
        for success in successes_in(rows)
        for reason in [success.rows[0].reason]
    ]


def _whole(exports: Iterable[Export], reason: str | None = None) -> list[Success]:
    found = [success for export in exports for success in successes_in(export.rows)]
    return [success.because(reason) for success in found] if reason else found
