"""Tell evaluation runs from training runs, by a column or by the name of a file or folder."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from winnow.logs.read import cells

_SURE = {"eval", "evals", "evaluation", "evaluations", "val", "valid", "validation"}
_WORDS = _SURE | {"test", "dev", "heldout", "holdout"}
_FILLERS = set("data dir episodes rollouts completions generations results step gen".split())


def is_evaluation_row(split: str | None, fields: Mapping[str, Any]) -> bool:
    flagged = "is_eval" in fields and cells.try_number(fields["is_eval"])
    return bool(flagged) or not _WORDS.isdisjoint(_words(split or ""))


def evaluation_marks(files: Sequence[Path]) -> list[str | None]:
    """Return, for each file, the name in its path that marks it as an evaluation run, if any.

    A name such as `gsm8k_val` or `test` counts only where it sets some files apart from others,
    since a whole project may lie under `dev/`. One such as `validation` counts by itself.
    """
    root = Path(os.path.commonpath([file.absolute().parent for file in files]))
    below = [file.absolute().relative_to(root).parts for file in files]
    marks = [next(filter(_suggests_evaluation, names), None) for names in below]
    sure = [next(filter(_means_evaluation, [*names, root.name]), None) for names in below]
    return sure if all(marks) or all(sure) else marks


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("held.out|hold.out", "heldout", name.lower()))


def _stem_words(name: str) -> list[str]:
    return _words(name.removesuffix(".gz").rsplit(".", 1)[0])


def _suggests_evaluation(name: str) -> bool:
    words = _stem_words(name)
    return not _WORDS.isdisjoint(words[:1] + words[-1:])


def _means_evaluation(name: str) -> bool:
    words = set(_stem_words(name)) - _FILLERS
    return bool(words) and words <= _SURE
