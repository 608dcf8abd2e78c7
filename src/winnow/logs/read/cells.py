"""Names, numbers, outcomes and generations, as people write them."""

import math
import re
import unicodedata
from functools import lru_cache
from numbers import Real
from typing import Any

from winnow.util.text import clean

_TRUE = {"true", "yes", "y", "t", "pass", "passed", "success", "correct", "solved", "wahr", "vrai"}
_FALSE = {"false", "no", "n", "f", "fail", "failed", "failure", "incorrect", "falsch", "faux"}
_EMPTY = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "<na>"}
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:[,' \xa0\u202f]\d{3})+")
_COUNTERS = "generation|gen|global_?step|step|iteration|iter|round|epoch|checkpoint|ckpt"
_DUMPS = "completions|rollouts?|episodes|trajectories|samples|v|version"
# In a name, from the surest sign of a generation to the weakest.
NAME_PATTERNS = [
    re.compile(rf"(?<![a-z])(?:{_COUNTERS})[-_ =]?(\d{{1,12}})(?!\d)", re.IGNORECASE),
    re.compile(r"^(\d{1,9})$"),
    re.compile(rf"(?<![a-z])(?:{_DUMPS})[-_ ]?(\d{{1,7}})(?!\d|[-.]\d)", re.IGNORECASE),
]


class BadCell(ValueError):
    """Its message says what is wrong, and whoever catches it adds the place."""


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """`Task ID`, `task-id` and `taskId` are all `task_id`."""
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()


def is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) < 100 and value.strip().lower() in _EMPTY
    return value is None or (isinstance(value, float) and math.isnan(value))


def shown(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def number(value: Any) -> float:
    """True and false in any usual spelling are 1 and 0."""
    if isinstance(value, str):
        word = value.strip().lower().lstrip("'").replace("\u2212", "-")
        if word in _TRUE or word in _FALSE:
            return float(word in _TRUE)
        word = word.replace(",", ".")
    else:
        word = value.item() if hasattr(value, "item") and not getattr(value, "ndim", 0) else value
    try:
        percent = isinstance(word, str) and word.endswith("%")
        result = float(word[:-1]) / 100 if percent else float(word)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result):
        raise BadCell(f"is {'empty' if is_empty(value) else shown(value)}, and not a number")
    return result


def generation(value: Any) -> int:
    """From 10, 10.0, `v10` or `step_10`."""
    if isinstance(value, str) and len(value) < 200:
        label = value.strip().lstrip("'")
        if _GROUPED.fullmatch(label):
            return int(re.sub(r"[^\d-]", "", label))
        if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", label):
            raise BadCell(f"is {label!r}, which may or may not mean thousands. Leave out the dot")
        named = NAME_PATTERNS[0].search(label) if not re.search(r"\d[.,]\d", label) else None
        if match := re.fullmatch(r"[A-Za-z][A-Za-z_ /#-]{0,30}(\d{1,12})", label) or named:
            return int(match[1])
        if re.fullmatch(r"[-+]?\d[\d.,]*(?:[eE]\+?\d+)?", label):
            value = number(label)
    counted: Any = value if isinstance(value, Real) and not isinstance(value, bool) else math.inf
    if abs(counted) < 1e15 and counted == int(counted):
        return int(counted)
    raise BadCell(f"is {shown(value)}. Write a whole number, or a label such as v10 or step_100")


def label(value: Any) -> str:
    """The same task is `7` in a CSV file and 7.0 in a data frame."""
    text = unicodedata.normalize("NFC", clean(str(value))).strip()
    return text[:-2] if re.fullmatch(r"-?\d+\.0", text) else text
