"""The questions that every loader of a SQL data set returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Question:
    id: str
    split: str  # train or evaluation
    type: str
    database: str  # its file, within the set's folder
    text: str
    solutions: list[str]  # the gold query, and any other ways to its rows
    hint: str = ""
    schema: str = ""  # as it is shown, where that is not as it is in the database
    ambiguity: dict[str, Any] = field(default_factory=dict)


class QuestionSet(NamedTuple):
    folder: Path
    questions: list[Question]
    convention: str
