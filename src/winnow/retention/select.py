"""Mix rehearsal rows into a training set."""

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
from winnow.retention import filters as scores
from winnow.retention.coreset import coreset
from winnow.retention.filters import Limits
from winnow.retention.generations import own_rule, pick_generations
from winnow.retention.guard import Intervention, guard
from winnow.retention.history import History, Rule
from winnow.retention.reseed import reseed
from winnow.retention.success import Success, rows_in, size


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


# MERGED: A whole rule: which generations, then which episodes, then what is added.

_COSTLY_CAP = 0.25  # a cap that leaves less of the rows is worth a word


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
    """A guard reads the verdicts from generation `since` on. `own` replaces the first step."""
    decision, own_cap = None, rule.cap
    if guarded:
        read = [v for v in history.verdicts if since is None or v.generation >= since]
        rule, decision = guard(rule, guarded, read, len(history.exports))
    share = (rule.rehearsal or 0.0) if rehearsal else 0.0
    room = math.floor(round(rule.rows * (1 - share), 9)) if rule.rows else None
    limits, notes = Limits(history.basins, history.seed), list[str]()

    kept = (
        own_rule(own, rule.generations, history)
        if own
        else pick_generations(rule.generations, history)
    )
    kept = _by_score(kept, rule, history.seed)
    if own_cap:
        before = size(kept)
        kept = limits.cap(kept, own_cap)
        if size(kept) < _COSTLY_CAP * before:
            notes.append(f"the cap left {size(kept)} of {before} rows, as other basins are small")
    if rule.cap and rule.cap != own_cap:  # the guard's
        kept = limits.cap(kept, rule.cap, least=math.ceil(size(kept) / 2))

    def fitted(rows: int | None) -> list[Success]:
        chosen = kept
        if rule.coreset:
            places = rule.coreset if rows is None else min(rule.coreset, rows)
            chosen = _of_mean_weight_one(coreset(chosen, history.gradients, places))
        return chosen if rows is None else limits.budget(chosen, rows, rule.cap)

    chosen = fitted(room)
    seeds = reseed(chosen, history, rule.reseed) if rule.reseed else []
    if seeds and room is not None:
        most = max(room - size(chosen), room // 2)
        totals = accumulate(len(seed.rows) for seed in seeds)
        seeds = [seed for seed, total in zip(seeds, totals, strict=True) if total <= most]
        chosen = fitted(room - size(seeds))
    notes += _cap_notes(rule, limits, kept, chosen, seeds, gentle=rule.cap != own_cap)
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


def describe(rule: Retention) -> str:
    steps = rule.model_dump(exclude_defaults=True, exclude={"generations", "rehearsal", "steps"})
    return ", ".join([rule.generations, *(f"{key} {value:g}" for key, value in steps.items())])


def _by_score(kept: list[Success], rule: Retention, seed: int) -> list[Success]:
    if rule.best_per_prompt:
        kept = scores.best_per_prompt(kept, rule.best_per_prompt, rule.temperature, seed)
    if rule.top_share:
        kept = scores.top_share(kept, rule.top_share, rule.temperature, seed)
    return kept


def _of_mean_weight_one(chosen: list[Success]) -> list[Success]:
    """Or they would outweigh the rows that are added."""
    mean = fmean([success.weight for success in chosen] or [1.0])
    return [replace(success, weight=success.weight / mean) for success in chosen]


def _cap_notes(
    rule: Retention,
    limits: Limits,
    capped: list[Success],
    chosen: list[Success],
    seeds: list[Success],
    gentle: bool,
) -> Iterator[str]:
    if not rule.cap or not (breach := next(limits.breaches([*chosen, *seeds], rule.cap), None)):
        return
    basins = limits.count(capped)
    if basins * rule.cap < 1:
        why = f"the successes lie in only {basins} basin{'s' * (basins != 1)}"
    elif any(limits.breaches(capped, rule.cap)):
        why = "it would drop over half the rows" if gentle else "episodes are kept whole"
    elif any(limits.breaches(chosen, rule.cap)):
        why = "the coreset chooses after it" if rule.coreset else "the budget is too small"
    else:
        why = "re-seeded rows come on top"
    yield f"the cap of {rule.cap:.0%} cannot hold, as {why}: `{breach[0]}` has {breach[1]:.0%}"
