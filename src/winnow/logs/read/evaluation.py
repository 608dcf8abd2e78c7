"""What marks a row or a file as an evaluation run."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from winnow.logs.read import cells

_SURE = {"eval", "evals", "evaluation", "evaluations", "val", "valid", "validation"}
_WORDS = _SURE | {"test", "dev", "heldout", "holdout"}
_FILLERS = set("data dir episodes rollouts completions generations results step gen".split())


def marked_row(split: str | None, fields: Mapping[str, Any]) -> bool:
    with suppress(cells.BadCell):
        if "is_eval" in fields and cells.number(fields["is_eval"]):
            return True
    return bool(split) and not _WORDS.isdisjoint(_words(str(split)))


def marked_files(files: Sequence[Path]) -> list[str | None]:
    """For each file, the name that marks it, if any.

    A name such as `gsm8k_val` or `test` counts only where it sets some files apart from others,
    since a whole project may lie under `dev/`. One such as `validation` counts by itself.
    """
    root = Path(os.path.commonpath([file.absolute().parent for file in files]))
    below = [file.absolute().relative_to(root).parts for file in files]
    marks = [next(filter(_hints, names), None) for names in below]
    sure = [next(filter(_says, [*names, root.name]), None) for names in below]
    return sure if all(marks) or all(sure) else marks


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("held.out|hold.out", "heldout", name.lower()))


def _stem_words(name: str) -> list[str]:
    return _words(name.removesuffix(".gz").rsplit(".", 1)[0])


def _hints(name: str) -> bool:
    words = _stem_words(name)
    return not _WORDS.isdisjoint(words[:1] + words[-1:])


def _says(name: str) -> bool:
    words = set(_stem_words(name)) - _FILLERS
    return bool(words) and words <= _SURE
