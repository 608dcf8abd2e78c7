"""The rows of measures.csv and search.csv. Intervals are over questions."""

from collections.abc import Iterator

from winnow.records.archive import Search
from winnow.records.evaluation import BenchmarkCounts, QuestionCounts
from winnow.results.tables.generations import Row, interval
from winnow.results.tables.scales import measure_scale
from winnow.rl.metrics import both_at_k, effective_diversity, strategy_retention, unique_at_k
from winnow.util.stats import Estimate, mean_over_repeats, mean_over_worlds, pass_at_k

NO_DEFINITION = "none"


def measure_rows(now: BenchmarkCounts, first: BenchmarkCounts) -> Iterator[Row]:
    """Give each measure's mean, and its `change` from the first generation question by question."""
    before = {counts.task: counts for counts in first.questions}
    pairs = [(counts, before.get(counts.task)) for counts in now.questions]
    for name, definition, k in _measures(now):
        values = [_value(name, definition, k, new, old) for new, old in pairs]
        olds = [_value(name, definition, k, old, old) if old else None for _, old in pairs]
        both = zip(values, olds, strict=True)
        changes = [None if new is None or old is None else new - old for new, old in both]
        scale = measure_scale(name, k)
        value = mean_over_worlds(values, scale=scale)
        change = mean_over_repeats(changes, scale.difference().over(1))
        if now is first:  # a generation's comparison with itself is exact, and has no interval
            change = Estimate(value=change.value)
            value = Estimate(value=value.value) if name == "strategy_retention" else value
        yield {
            "measure": name,
            "definition": definition,
            "k": k,
            "questions": sum(value is not None for value in values),
            **interval("value", value),
            **interval("change", change),
        }


def _measures(benchmark: BenchmarkCounts) -> Iterator[tuple[str, str, int]]:
    """List each measure that a benchmark gets, with its definition of a strategy and its k."""
    most = max((counts.attempts for counts in benchmark.questions), default=1)
    ks = sorted({most, *(2**power for power in range(most.bit_length()))})
    yield from (("pass_at_k", NO_DEFINITION, k) for k in ks)
    if benchmark.ambiguous:
        yield from (("both_readings", NO_DEFINITION, k) for k in ks[1:])
    for definition in benchmark.definitions:
        yield from (("unique_at_k", definition, k) for k in ks)
        yield "effective_diversity", definition, 2
        yield "strategy_retention", definition, most


def _value(
    measure: str, definition: str, k: int, now: QuestionCounts, first: QuestionCounts | None
) -> float | None:
    """Compute one measure for one question."""
    strategies = now.strategies.get(definition, {})
    if measure == "pass_at_k":
        return pass_at_k(now.attempts, now.successes, k)
    if measure == "both_readings":
        return both_at_k(now.attempts, now.readings, k)
    if measure == "unique_at_k":
        return unique_at_k(now.attempts, strategies.values(), k)
    if measure == "effective_diversity":
        return effective_diversity(now.attempts, strategies.values())
    if first is None or first.attempts != now.attempts:  # more attempts find more strategies
        return None
    return strategy_retention(first.strategies.get(definition, {}), strategies)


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
