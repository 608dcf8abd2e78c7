"""The rows of measures.csv and search.csv. Intervals are over questions."""

from collections.abc import Callable, Iterator
from functools import partial

from winnow.records.archive import Search
from winnow.records.evaluation import BenchmarkCounts, QuestionCounts
from winnow.results.tables.generations import Row, interval
from winnow.rl import metrics as strategies
from winnow.util.stats import Estimate, mean_over_worlds, pass_at_k

Measure = Callable[[QuestionCounts], float | None]
NO_DEFINITION = "none"


def measure_rows(now: BenchmarkCounts, first: BenchmarkCounts) -> Iterator[Row]:
    """`change` is from the first generation, question by question."""
    before = {tally.task: tally for tally in first.questions}
    for name, definition, k, measure in _measures(now, before):
        values = [measure(tally) for tally in now.questions]
        olds = [measure(before[t.task]) if t.task in before else None for t in now.questions]
        pairs = zip(values, olds, strict=True)
        changes = [None if new is None or old is None else new - old for new, old in pairs]
        yield {
            "measure": name,
            "definition": definition,
            "k": k,
            "questions": sum(value is not None for value in values),
            **interval("value", _mean(values)),
            **interval("change", _mean(changes)),
        }


def _measures(
    now: BenchmarkCounts, before: dict[str, QuestionCounts]
) -> Iterator[tuple[str, str, int, Measure]]:
    most = max((tally.attempts for tally in now.questions), default=1)
    ks = sorted({most, *(2**power for power in range(most.bit_length()))})
    for k in ks:
        yield "pass_at_k", NO_DEFINITION, k, partial(_passed, k)
    for k in ks[1:] if now.ambiguous else ():
        yield "both_readings", NO_DEFINITION, k, partial(_both, k)
    for definition in now.definitions:
        for k in ks:
            yield "unique_at_k", definition, k, partial(_unique, definition, k)
        yield "effective_diversity", definition, 2, partial(_effective, definition)
        yield "strategy_retention", definition, most, partial(_retained, definition, before)


def _passed(k: int, tally: QuestionCounts) -> float | None:
    return pass_at_k(tally.attempts, tally.successes, k)


def _both(k: int, tally: QuestionCounts) -> float | None:
    return strategies.both_at_k(tally.attempts, tally.readings, k)


def _unique(definition: str, k: int, tally: QuestionCounts) -> float | None:
    return strategies.unique_at_k(tally.attempts, tally.strategies.get(definition, {}).values(), k)


def _effective(definition: str, tally: QuestionCounts) -> float | None:
    counts = tally.strategies.get(definition, {}).values()
    return strategies.effective_diversity(tally.attempts, counts)


def _retained(
    definition: str, before: dict[str, QuestionCounts], tally: QuestionCounts
) -> float | None:
    """More attempts find more strategies, so both models must have made as many."""
    if (first := before.get(tally.task)) is None or first.attempts != tally.attempts:
        return None
    had, has = (own.strategies.get(definition, {}) for own in (first, tally))
    return strategies.strategy_retention(had, has)


def _mean(values: list[float | None]) -> Estimate:
    return mean_over_worlds(values, [None] * len(values))


def search_rows(search: Search) -> Iterator[Row]:
    seeds, checked = search.growth[0], search.checked
    for number, growth in enumerate(search.growth):
        yield {
            "round": number,
            **growth.model_dump(),
            "cells_ratio": growth.cells / seeds.cells if seeds.cells else None,
            "structures_ratio": growth.structures / seeds.structures if seeds.cells else None,
            "labels_checked": checked,
            "labeler_agreement": search.agreed / checked if checked else None,
            "majority_agreement": search.agreed_by_majority / checked if checked else None,
        }
