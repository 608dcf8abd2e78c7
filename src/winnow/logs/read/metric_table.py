"""The rows of one file of metrics, and the series in each of its columns."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import NamedTuple

from winnow.errors import WinnowError
from winnow.logs.read import cells, metric_names
from winnow.logs.read.columns import Fields
from winnow.logs.read.evaluation import is_evaluation_row
from winnow.logs.read.metric_names import plain_key
from winnow.logs.read.metric_rows import Placed
from winnow.logs.read.series import Metric

_KINDS_OF_ROW = ("split", "phase", "mode", "type", "event", "kind", "stage")
_ERRORS = ("_stderr", "_se", "_std_err", "/stderr")


class Column(NamedTuple):
    """A key in the training rows or in the evaluation rows, which may use the same keys."""

    key: str
    name: str  # its plain name, which opens with `eval/` if only its rows or its file say so

    @property
    def is_evaluation(self) -> bool:
        return metric_names.is_evaluation(self.name)


class MetricTable:
    """`step` and `evaluation` are what the file's name tells, for rows that do not tell it."""

    def __init__(
        self,
        file: str,
        placed: Sequence[Placed],
        step: int | None = None,
        evaluation: bool = False,
        counters: Collection[str] = (),
    ) -> None:
        self.file, self._step = file, step
        self.rows = [fields for _, fields in placed]
        keys = dict.fromkeys(key for fields in self.rows for key in fields)
        self.steps = sorted(
            metric_names.step_keys(keys),
            key=lambda key: not any(plain_key(key).startswith(word) for word in counters),
        )
        decimal = cells.decimal_comma_columns(self.rows) - set(self.steps)
        self.columns: dict[Column, list[Placed]] = defaultdict(list)
        for place, logged in placed:
            fields = cells.with_decimal_points(logged, decimal)
            kind = " ".join(str(fields[key]) for key in _KINDS_OF_ROW if key in fields)
            is_evaluation = evaluation or is_evaluation_row(kind, fields)
            for key, value in fields.items():
                if not cells.is_empty(value):
                    self.columns[_column(key, is_evaluation)].append((place, fields))

    def metric(self, column: Column, strict: bool = True) -> Metric:
        """Read a column. Consecutive rows of one step are averaged, and a step logged again wins.

        Unless `strict`, a column that holds no number, or has no step, is simply empty.
        """
        placed = self.columns[column]
        step_key = self._step_key(placed)
        if strict:
            step_key = step_key or next(iter(self.steps), None)
        elif all(cells.try_number(fields[column.key]) is None for _, fields in placed):
            placed = []
        size_key = self._size_key(column)
        values: dict[int, list[float]] = {}
        errors, sizes, previous = {}, {}, None
        for place, fields in placed:
            if not strict and _is_unmeasured(fields, column.key, step_key):
                continue
            try:
                if (step := self._step_of(fields, step_key)) is None:
                    break
                if step != previous:
                    values[step], previous = [], step
                values[step].append(cells.parse(column.key, fields[column.key], cells.number))
                for key in (column.key + end for end in _ERRORS):
                    if not cells.is_empty(fields.get(key)):
                        errors[step] = abs(cells.parse(key, fields[key], cells.number))
            except cells.BadCell as error:
                raise WinnowError(f"{place}: {error}. Mend or delete the row.") from None
            if size_key and (size := cells.try_count(fields.get(size_key)) or 0) >= 1:
                sizes[step] = size
        if step_key is None and len(placed) > 1:  # a step's own file, with a row for each problem
            sizes = {step: len(scores) for step, scores in values.items()} if not sizes else {}
        means = {step: fmean(values[step]) for step in sorted(values)}
        return Metric(means, self.file, column.key, errors, sizes)

    def _step_key(self, placed: Sequence[Placed]) -> str | None:
        """Return the likeliest key of the step, or one that agrees with it and fills more rows.

        verl logs its first validation score with a `step`, and no `training/global_step` yet.
        """
        keys = [key for key in self.steps if _fills(key, placed)]
        stepped = [row for _, row in placed if keys and not cells.is_empty(row.get(keys[0]))]
        alike = [key for key in keys if all(row.get(key) == row[keys[0]] for row in stepped)]
        return min(
            alike or keys[:1],
            key=lambda key: sum(cells.is_empty(row.get(key)) for _, row in placed),
            default=None,
        )

    def _step_of(self, fields: Fields, key: str | None) -> int | None:
        return self._step if key is None else cells.parse(key, fields.get(key), cells.generation)

    def _size_key(self, column: Column) -> str | None:
        """Return the key of a score's sample size. A bare one is that of any training score."""
        placed = self.columns[column]
        beside = [other for other in self.columns if _fills(other.key, placed[:1])]
        meant = {metric for other in beside for metric in metric_names.meanings(other.name)}
        if column.is_evaluation and not meant & {"train_success", "train_reward"}:
            beside = [_column(other.key, True) for other in beside]
        sizes = (c.key for c in beside if metric_names.is_size(c.name, column.is_evaluation))
        return next(sizes, None)


def _column(key: str, in_evaluation: bool) -> Column:
    name = plain_key(key)
    tells_its_split = name.startswith("train") or metric_names.is_evaluation(name)
    return Column(key, f"eval/{name}" if in_evaluation and not tells_its_split else name)


def _fills(key: str, placed: Sequence[Placed]) -> bool:
    return any(not cells.is_empty(fields.get(key)) for _, fields in placed)


def _is_unmeasured(fields: Fields, key: str, step_key: str | None) -> bool:
    """Say whether a row is a total with no step, or has a value that overflowed."""
    has_no_step = step_key is not None and cells.is_empty(fields.get(step_key))
    return has_no_step or str(fields[key]).lower().lstrip("-") in ("inf", "infinity")
