"""Choose the elites that EliteReplay trains on, and their order."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from random import Random

from winnow.records.archive import Elite
from winnow.util.seeds import derive_seed, shuffled_cycle


def by_question(elites: Sequence[Elite]) -> dict[str, list[Elite]]:
    """Group elites by question. In a lineage's archive, that is the prompt that each answered."""
    found: dict[str, list[Elite]] = {}
    for elite in elites:
        found.setdefault(elite.question or elite.rows[0].group or "", []).append(elite)
    return found


def capped_elites(
    elites: Sequence[Elite], most: int | None, most_of_each: int, seed: int
) -> list[Elite]:
    """Cap the elites per question and in all. Questions with the most elites lose theirs first.

    A question's cells are drawn at random, since in the order found the plain samples come before
    all that the search added. Those that are kept stay in the archive's order.
    """
    rng, groups = Random(derive_seed(seed, "cap")), list(by_question(elites).values())
    rng.shuffle(groups)
    shares = [rng.sample(own, min(len(own), most_of_each)) for own in groups]
    in_turns = list(filter(None, chain.from_iterable(zip_longest(*shares))))
    kept = set(map(id, in_turns[:most]))
    return [elite for elite in elites if id(elite) in kept]


def cycle_by_question(elites: Sequence[Elite], seed: int) -> Iterator[Elite]:
    """Yield elites without end: questions in a shuffled cycle, each with the next of its cells."""
    cells = {q: shuffled_cycle(own, seed, "cells", q) for q, own in by_question(elites).items()}
    return (next(cells[question]) for question in shuffled_cycle(sorted(cells), seed, "questions"))
