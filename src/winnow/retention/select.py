"""Apply a whole retention rule: which generations, then which episodes, then what is added."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, cycle, islice
from random import Random
from statistics import fmean
from typing import NamedTuple

from winnow.config.settings import Guard, Retention
from winnow.records import Record, TrainingRow
from winnow.retention.balance import balance
from winnow.retention.coreset import coreset
from winnow.retention.filters import Limits, best_per_prompt, top_share
from winnow.retention.generations import own_rule, pick_generations
from winnow.retention.guard import Intervention, guard
from winnow.retention.history import History, Rule
from winnow.retention.reseed import reseed
from winnow.retention.success import Success, rows_in, size
from winnow.retention.text import distinct, drop_degenerate

_COSTLY_CAP = 0.25  # a cap that leaves less than this share of the rows gets a note


class Retained(Record):
    """What a rule did. `sources` counts the rows of each episode, re-seeded ones included."""

    rule: str
    guard: Intervention | None
    rows: int
    reseeded_rows: int
    rehearsal_rows: int
    sources: dict[str, int]
    notes: list[str]


class Selection(NamedTuple):
    rows: list[TrainingRow]
    account: Retained


def select(
    rule: Retention,
    history: History,
    rehearsal: Sequence[TrainingRow] = (),
    guarded: Guard | None = None,
    since: int | None = None,
    own: Rule | None = None,
) -> Selection:
    """Apply a rule to a history, and account for what it did.

    A guard reads the verdicts from generation `since` on. `own` replaces the rule's first step.
    """
    decision = None
    if guarded:
        read = [v for v in history.verdicts if since is None or v.generation >= since]
        rule, decision = guard(rule, guarded, read)
        own = None if decision.measures else own
    share = (rule.rehearsal or 0.0) if rehearsal else 0.0
    budget = math.floor(round(rule.rows * (1 - share), 9)) if rule.rows else None
    limits, notes = Limits(history.basins, history.seed), list[str]()

    if own:
        kept = own_rule(own, rule.generations, history)
    else:
        kept = pick_generations(rule.generations, history)
    if rule.drop_degenerate:
        kept = drop_degenerate(kept)
    if rule.distinct:
        kept = distinct(kept)
    if rule.best_per_prompt:
        kept = best_per_prompt(kept, rule.best_per_prompt, rule.temperature, history.seed)
    if rule.top_share:
        kept = top_share(kept, rule.top_share, rule.temperature, history.seed)
    if rule.cap:
        before = size(kept)
        kept = limits.cap(kept, rule.cap)
        if size(kept) < _COSTLY_CAP * before:
            notes.append(f"the cap left {size(kept)} of {before} rows, as other basins are small")

    def within_budget(rows: int | None) -> list[Success]:
        chosen = kept
        if rule.balance:
            most = size(kept) if rows is None else min(rows, size(kept))
            return balance(kept, history.basins, most, history.seed)
        if rule.coreset:
            places = rule.coreset if rows is None else min(rule.coreset, rows)
            chosen = _normalise_weights(coreset(chosen, history.gradients, places))
        return chosen if rows is None else limits.budget(chosen, rows, rule.cap)

    chosen = within_budget(budget)
    seeds = reseed(chosen, history, rule.reseed) if rule.reseed else []
    if seeds and budget is not None:
        most = max(budget - size(chosen), budget // 2)
        totals = accumulate(len(seed.rows) for seed in seeds)
        seeds = [seed for seed, total in zip(seeds, totals, strict=True) if total <= most]
        chosen = within_budget(budget - size(seeds))
    notes += _cap_notes(rule, limits, kept, chosen, seeds)
    if kept and not chosen:
        notes.append("no whole episode fits the budget, or has a gradient for the coreset")

    successes = rows_in([*chosen, *seeds])
    rows = with_rehearsal(successes, rehearsal, share, history.seed)
    account = Retained(
        rule=describe(rule),
        guard=decision,
        rows=len(rows),
        reseeded_rows=size(seeds),
        rehearsal_rows=len(rows) - len(successes),
        sources=Counter(row.source for row in successes),
        notes=notes,
    )
    return Selection(rows, account)


def with_rehearsal(
    rows: Sequence[TrainingRow], pool: Sequence[TrainingRow], share: float, seed: int
) -> list[TrainingRow]:
    """Add rows until they are `share` of the whole. A pool that is too small is repeated.

    They are taken a prompt at a time, since answers to one prompt are cheap to pack.
    """
    sources = sorted({row.source for row in pool})
    Random(seed).shuffle(sources)
    places = {source: place for place, source in enumerate(sources)}
    ordered = sorted(pool, key=lambda row: places[row.source])
    return [*rows, *islice(cycle(ordered), round(len(rows) * share / (1 - share)))]


def describe(rule: Retention) -> str:
    steps = rule.model_dump(exclude_defaults=True, exclude={"generations", "rehearsal", "steps"})
    words = (key if value is True else f"{key} {value:g}" for key, value in steps.items())
    return ", ".join([rule.generations, *words])


def _normalise_weights(chosen: list[Success]) -> list[Success]:
    """Scale weights to a mean of one, so that they do not outweigh the rows that are added."""
    mean = fmean([success.weight for success in chosen] or [1.0])
    return [replace(success, weight=success.weight / mean) for success in chosen]


def _cap_notes(
    rule: Retention,
    limits: Limits,
    capped: list[Success],
    chosen: list[Success],
    seeds: list[Success],
) -> Iterator[str]:
    """Say why the cap does not hold in the final rows, if it does not."""
    if not rule.cap or not (breach := next(limits.breaches([*chosen, *seeds], rule.cap), None)):
        return
    basins = limits.basin_count(capped)
    if basins * rule.cap < 1:
        why = f"the successes lie in only {basins} basin{'s' * (basins != 1)}"
    elif any(limits.breaches(capped, rule.cap)):
        why = "episodes are kept whole"
    elif any(limits.breaches(chosen, rule.cap)):
        later = "the coreset" if rule.coreset else "`balance`" if rule.balance else None
        why = f"{later} chooses after it" if later else "the budget is too small"
    else:
        why = "re-seeded rows come on top"
    yield f"the cap of {rule.cap:.0%} cannot hold, as {why}: `{breach[0]}` has {breach[1]:.0%}"
