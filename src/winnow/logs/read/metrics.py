"""Read entropy and a benchmark from a CSV file, a W&B export or trainer_state.json."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from winnow.errors import WinnowError
from winnow.logs.read import cells, columns
from winnow.logs.read.columns import Fields
from winnow.logs.read.files import read_values
from winnow.util.notes import Notes

Series = dict[int, tuple[float, float | None]]  # by step: a value, and its standard error
_STEPS = ["generation", r".*global_step", "step", "iteration|iter|round|checkpoint", "_step|epoch"]
_BENCHMARKS = "mmlu|human_?eval|gsm8k|mbpp|hellaswag|ifeval|gpqa|bbh|arc|aime|math_?500"
_NAMED = rf".*(?:held_?out|benchmark|(?<![a-z])(?:{_BENCHMARKS})).*"
_NO_SCORE = r"(?!.*(?:length|runtime|token|per_second|time|count|num_))"
# Each signal's names, from the surest to the least sure.
_PATTERNS = {
    "entropy": [r"(?:.*/)?(?:policy_|mean_)?entropy", r"(?!eval|.*(?:cross|coef)).*entropy.*"],
    "held_out": [
        r"(?:.*/)?(?:held_?out|benchmark)(?:_score)?",
        rf"{_NO_SCORE}(?=.*(?:acc|score|pass|match)){_NAMED}",
        _NO_SCORE + _NAMED,
        rf"{_NO_SCORE}(?:eval|val|test).*(?:acc|score|reward|pass).*",
    ],
}
_ERRORS = ("_stderr", "_se", "_std_err", "/stderr")
_NO_VALUE = re.compile(r"__(?:min|max)$|[_/](?:std|stderr|se|std_err|min|max)(?:$|@)")
_LOWER_IS_BETTER = re.compile(r"(?<![a-z])(?:loss|perplexity|ppl|nll|error)(?![a-z])")


def read_signals(
    sources: Sequence[Path | Sequence[Fields]], chosen: Mapping[str, str], notes: Notes
) -> dict[str, Series]:
    """Read `entropy` and `held_out`, whose columns `chosen` may name. A step's last row wins."""
    found: dict[str, Series] = {"entropy": {}, "held_out": {}}
    seen: list[Fields] = []
    for source in sources:
        name = str(source) if isinstance(source, Path) else "signals"
        placed = list(_rows(source, notes))
        rows = [fields for _, fields in placed]
        if not rows:
            raise WinnowError(f"{name} has no rows. Export it again, or leave it out.")
        seen += rows
        step = next(iter(_matching(_STEPS, rows)), None)
        taken = {signal: _column(signal, chosen.get(signal), rows, name) for signal in found}
        if step is None or not (chosen or any(taken.values())):
            lacks = "entropy or a benchmark" if step else "the step or generation"
            raise WinnowError(
                f"{name}: no column holds {lacks}. {columns.listing(rows)} Head them `step`, "
                "`entropy` and `held_out`, or pass --entropy-column or --benchmark-column."
            )
        for signal, (column, *others) in ((s, c) for s, c in taken.items() if c):
            flipped = bool(_LOWER_IS_BETTER.search(_metric(column)))
            if signal == "entropy":  # some trainers log its negative, as a loss
                flipped = max(value for value, _ in _series(placed, step, column, 1).values()) < 0
            sign = -1 if flipped else 1
            found[signal] |= _series(placed, step, column, sign)
            remarks = ", negated" * (sign < 0)
            remarks += f", and not `{'`, `'.join(others[:5])}`" * bool(others)
            notes.say(f"{name}: step: `{step}`; {signal.replace('_', '-')}: `{column}`{remarks}.")
    for signal, column in chosen.items():
        if column != "none" and not found[signal]:
            raise WinnowError(
                f"No --signals file has values under `{column}`. {columns.listing(seen)}"
            )
    return found


def _rows(source: Path | Sequence[Fields], notes: Notes) -> Iterator[tuple[str, Fields]]:
    raw: Iterator[tuple[str, Any]]
    if not isinstance(source, Path):
        raw = ((f"signals[{index}]", fields) for index, fields in enumerate(source))
    elif source.is_file():
        raw = read_values(source, _is_heading, notes)
    else:
        raise WinnowError(f"{source} is not a file. --signals takes a CSV or trainer_state.json.")
    for place, value in raw:
        history = value.get("log_history") if isinstance(value, dict) else None
        for number, fields in enumerate(history if isinstance(history, list) else [value], 1):
            where = place if fields is value else f"{place}, entry {number} of log_history"
            if not isinstance(fields, Mapping):
                raise WinnowError(f"{where}: a row must be an object. Mend or delete it.")
            yield where, fields


def _metric(column: str) -> str:
    """Return a column's plain name, without the run's name that W&B puts before it."""
    return cells.plain_name(str(column).rpartition(" - ")[2])


def _is_heading(cell: str) -> bool:
    patterns = [*_STEPS, *_PATTERNS["entropy"], *_PATTERNS["held_out"]]
    return len(cell) < 200 and any(re.fullmatch(pattern, _metric(cell)) for pattern in patterns)


def _matching(patterns: Sequence[str], rows: Sequence[Fields]) -> list[str]:
    filled = dict.fromkeys(name for row in rows for name in row if not cells.is_empty(row[name]))
    names = [name for name in filled if not _NO_VALUE.search(_metric(name))]
    ranked = (name for p in patterns for name in names if re.fullmatch(p, _metric(name)))
    return list(dict.fromkeys(ranked))


def _column(signal: str, chosen: str | None, rows: Sequence[Fields], name: str) -> list[str]:
    """Return a signal's column, and then the others that could be meant."""
    if chosen == "none":
        return []
    if chosen and any(not cells.is_empty(fields.get(chosen)) for fields in rows):
        return [chosen]
    found = _matching([re.escape(_metric(chosen))] if chosen else _PATTERNS[signal], rows)
    if len(runs := [column for column in found if _metric(column) == _metric(found[0])]) > 1:
        option = "--entropy-column" if signal == "entropy" else "--benchmark-column"
        raise WinnowError(f"{name} holds several runs. Pick one, as in {option} '{runs[0]}'.")
    return found


def _series(placed: Sequence[tuple[str, Fields]], step: str, column: str, sign: int) -> Series:
    series: Series = {}
    decimal = cells.decimal_comma_columns(fields for _, fields in placed) - {step}
    for place, logged in placed:
        fields = cells.with_decimal_points(logged, decimal)
        if cells.is_empty(fields.get(column)):
            continue
        stderrs = [column + end for end in _ERRORS if not cells.is_empty(fields.get(column + end))]
        try:
            generation = cells.parse(step, fields.get(step), cells.generation)
            value, *errors = (cells.parse(n, fields[n], cells.number) for n in (column, *stderrs))
        except cells.BadCell as error:
            raise WinnowError(f"{place}: {error}. Mend or delete the row.") from None
        series[generation] = sign * value, abs(errors[0]) if errors else None
    return series
