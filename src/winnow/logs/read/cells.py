"""Parse the names, numbers and generations in cells, as people write them."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from numbers import Real
from typing import Any, TypeVar

from winnow.util.text import clean

T = TypeVar("T")
_TRUE = {"true", "yes", "y", "t", "pass", "passed", "success", "correct", "solved", "wahr", "vrai"}
_FALSE = {"false", "no", "n", "f", "fail", "failed", "failure", "incorrect", "falsch", "faux"}
_EMPTY = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "<na>"}
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:[,' \xa0\u202f]\d{3})+")
_AMBIGUOUS = re.compile(r"\s*'?[-+\u2212]?[1-9]\d{0,2},\d{3}\s*%?\s*")
_DECIMAL_COMMA = re.compile(r"\s*[-+\u2212]?\d[\d. \xa0\u202f]*,\d+\s*%?\s*")
_EITHER_MARK = re.compile(r"\s*[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}\s*%?\s*")
# The mark between thousands, and then the decimal mark, which is another.
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([,.' \xa0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?%?")
_COUNTERS = "generation|gen|global_?step|step|iteration|iter|round|epoch|checkpoint|ckpt|chkpt|cp"
_DUMPS = "completions|rollouts?|episodes|trajectories|samples|generations|eval|val|v|version"
# In a name, from the surest sign of a generation to the weakest.
NAME_PATTERNS = [
    re.compile(rf"(?<![a-z])(?:{_COUNTERS})[-_ =]?(\d{{1,12}})(?!\d)", re.IGNORECASE),
    re.compile(r"^(\d{1,9})$"),
    re.compile(rf"(?<![a-z])(?:{_DUMPS})[-_ ]?(\d{{1,7}})(?!\d|[-.]\d)", re.IGNORECASE),
]


class BadCell(ValueError):
    """A cell that cannot be read. Whoever catches it adds the place to its message."""


def parse(name: str, value: Any, parser: Callable[[Any], T], cure: str = "") -> T:
    """Parse a cell of the column `name`, which an error then names, with the `cure`."""
    try:
        return parser(value)
    except BadCell as error:
        cure = "" if is_ambiguous(value) else cure
        raise BadCell(f"`{name}` {error}{cure and '. '}{cure}") from None


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """Normalise a column's name: `Task ID`, `task-id` and `taskId` are all `task_id`."""
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()


def is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) < 100 and value.strip().lower() in _EMPTY
    return value is None or (isinstance(value, float) and math.isnan(value))


def shown(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def try_number(value: Any) -> float | None:
    """Parse a finite number, with a decimal comma or a percent sign. True and false are 1 and 0.

    Marks between thousands are read where they can be nothing else. `1,250` gives None.
    """
    scale = 1
    if isinstance(value, str):
        word = value.strip().lower().lstrip("'").replace("\u2212", "-").replace("\uff0e", ".")
        if _AMBIGUOUS.fullmatch(word):
            return None
        grouped = _THOUSANDS.fullmatch(word)
        if grouped and not re.fullmatch(r"[-+]?\d+\.\d+%?", word):
            word = word.replace(grouped[1], "")
        word = word.replace(",", ".")
        if word in _TRUE or word in _FALSE:
            return float(word in _TRUE)
        value, scale = word.removesuffix("%"), 100 if word.endswith("%") else 1
    try:
        result = float(value) / scale
    except (TypeError, ValueError, OverflowError):
        return None
    return result if math.isfinite(result) else None


def try_count(value: Any) -> int | None:
    """Parse a count. It is whole, so the mark in `1,250` or `1.250` can only be for thousands."""
    if isinstance(value, str) and _EITHER_MARK.fullmatch(value):
        value = re.sub("[.,]", "", value)
    return None if (result := try_number(value)) is None else int(result)


def is_ambiguous(value: Any) -> bool:
    """Say whether a cell's comma may be either a decimal comma or a mark between thousands."""
    return isinstance(value, str) and bool(_AMBIGUOUS.fullmatch(value))


def decimal_comma_columns(rows: Iterable[Mapping[str, Any]]) -> set[str]:
    """Name the columns in which a cell such as `0,5` shows that the comma is a decimal one."""
    return {
        name
        for row in rows
        for name, cell in row.items()
        if isinstance(cell, str) and _DECIMAL_COMMA.fullmatch(cell) and not is_ambiguous(cell)
    }


def doubtful_point(column: Iterable[Any]) -> str | None:
    """Return a cell such as `1.200`, if others such as `950` suggest a mark between thousands."""
    texts = [cell.strip().lstrip("-") for cell in column if isinstance(cell, str)]
    marked = [text for text in texts if "." in text or "," in text]
    has_hundreds = any(text.isdigit() and len(text) == 3 for text in texts)
    is_doubtful = has_hundreds and all(map(_EITHER_MARK.fullmatch, marked))
    return next((text for text in marked if "." in text), None) if is_doubtful else None


def with_decimal_points(row: Mapping[str, Any], names: Collection[str]) -> Mapping[str, Any]:
    """In columns that have decimal commas, rewrite `1,250` as 1.250, and `1.250` as 1250."""
    settled = {
        name: cell.replace(".", "").replace(",", ".")
        for name in names
        if isinstance(cell := row.get(name), str) and _EITHER_MARK.fullmatch(cell)
    }
    return {**row, **settled} if settled else row


def number(value: Any) -> float:
    if is_ambiguous(value):
        whole, decimal = (value.strip().replace(",", mark) for mark in ("", "."))
        raise BadCell(f"is {shown(value)}, which may mean {whole} or {decimal}. Write one of those")
    if (result := try_number(value)) is None:
        raise BadCell(f"is {'empty' if is_empty(value) else shown(value)}, and not a number")
    return result


def generation(value: Any) -> int:
    """Parse a generation, such as 10, 10.0, `1,000`, `v10` or `step_10`."""
    if type(value) is int and abs(value) < 1e15:
        return value
    digits = value if isinstance(value, Real) and not isinstance(value, bool) else None
    if isinstance(value, str) and len(value) < 200:
        digits = _digits_in(value.strip().lstrip("'"))
    if (result := try_number(digits)) is None or abs(result) >= 1e15 or not result.is_integer():
        raise BadCell(
            f"is {shown(value)}. Write a whole number, or a label such as v10 or step_100"
        )
    return int(result)


def _digits_in(text: str) -> Any:
    """Return the part of a generation's label that is its number, or None."""
    if text.lower() == "base":
        return 0
    if _GROUPED.fullmatch(text):
        return re.sub(r"[^\d-]", "", text)
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise BadCell(f"is {text!r}, which may or may not mean thousands. Leave out the dot")
    named = NAME_PATTERNS[0].search(text) if not re.search(r"\d[.,]\d", text) else None
    if match := re.fullmatch(r"[A-Za-z][A-Za-z_ /#-]{0,30}(\d{1,12})", text) or named:
        return match[1]
    return text if re.fullmatch(r"[-+]?\d[\d.,]*(?:[eE]\+?\d+)?", text) else None


def label(value: Any) -> str:
    """Normalise an id to text, so that `7` in a CSV file and 7.0 in a data frame are one task."""
    text = unicodedata.normalize("NFC", clean(str(value))).strip()
    return text[:-2] if text.endswith(".0") and re.fullmatch(r"-?\d+\.0", text) else text
