"""Lay out any log of metrics as flat rows, with a key for each metric."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from winnow.errors import WinnowError
from winnow.logs.read import cells, metric_names
from winnow.logs.read.columns import Fields
from winnow.logs.read.files import is_tensorboard, read_values
from winnow.util.notes import Notes

Placed = tuple[str, Fields]  # a row, after its place in the file
_ENVELOPES = {"data", "metrics", "payload", "values", "scalars", "stats", "summary", "logs"}
_NAME_KEYS = ("tag", "metric", "name", "key")


class NoTable(WinnowError):
    """A file holds something other than rows, such as a list of numbers."""


def metric_rows(path: Path, notes: Notes) -> Iterator[Placed]:
    if is_tensorboard(path):
        from winnow.logs.read.tensorboard import scalar_rows  # few runs need protobuf

        yield from scalar_rows(path, notes)
        return
    for place, value in read_values(path, metric_names.is_heading, notes):
        for where, fields in flat_rows(place, value):
            yield where, _named_by_file(fields, path)


def flat_rows(place: str, value: Any) -> Iterator[Placed]:
    """Yield the rows that one value holds. It may be a row, a history or a table."""
    if not isinstance(value, Mapping):
        raise NoTable(f"{place}: a row must be an object. Mend or delete it.")
    if (inner := _inner_rows(value)) is None:
        yield place, _pivoted(_flattened(value))
        return
    for number, fields in enumerate(inner, 1):
        yield from flat_rows(f"{place}, entry {number}", fields)


def _inner_rows(value: Fields) -> list[Any] | None:
    lists = {str(key): held for key, held in value.items() if isinstance(held, list) and held}
    if "log_history" in lists:
        return lists["log_history"]
    if {"columns", "data"} <= lists.keys() and all(isinstance(r, list) for r in lists["data"]):
        return [dict(zip(map(str, lists["columns"]), row, strict=False)) for row in lists["data"]]
    if steps := metric_names.step_keys(lists):  # a list for each metric
        count = len(lists[steps[0]])
        whole = {key: held for key, held in lists.items() if len(held) == count}
        if not isinstance(lists[steps[0]][0], Mapping):
            return [{key: held[n] for key, held in whole.items()} for n in range(count)]
    histories = [
        {"split": key, **row}
        for key, held in lists.items()
        for row in held
        if isinstance(row, Mapping) and metric_names.step_keys(map(str, row))
    ]
    if histories and not metric_names.step_keys(str(key) for key in value if key not in lists):
        return histories
    labels = {key: 0 if key == "base" else key for key in value}  # an object for each step
    if value and all(
        isinstance(value[key], Mapping) and _is_step(label) for key, label in labels.items()
    ):
        return [{"step": label, **value[key]} for key, label in labels.items()]
    return None


def _is_step(label: Any) -> bool:
    return any(pattern.fullmatch(str(label)) for pattern in cells.NAME_PATTERNS[:2])


def _flattened(fields: Fields, prefix: str = "") -> dict[str, Any]:
    """Join the keys of nested objects with `/`, as trainers do, but for those such as `data`."""
    flat: dict[str, Any] = {}
    for key, value in fields.items():
        if isinstance(value, Mapping):
            flat = _flattened(value, prefix if key in _ENVELOPES else f"{prefix}{key}/") | flat
        elif not isinstance(value, list):
            flat[f"{prefix}{key}"] = value
    return flat


def _pivoted(fields: dict[str, Any]) -> Fields:
    """Turn a row such as `{"tag": "entropy", "value": 0.5}` into `{"entropy": 0.5}`."""
    plain = {cells.plain_name(key): key for key in fields}
    name = next((fields[plain[key]] for key in _NAME_KEYS if key in plain), None)
    if "value" in plain and isinstance(name, str):
        fields[name] = fields.pop(plain["value"])
    return fields


def _named_by_file(fields: Fields, path: Path) -> Fields:
    """Name the one series of a file that TensorBoard's page exports, which is headed `Value`."""
    if "Value" not in fields:
        return fields
    return {**fields, path.name.split(".csv")[0].rpartition("tag-")[2]: fields["Value"]}
