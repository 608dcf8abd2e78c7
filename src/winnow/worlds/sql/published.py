"""BIRD, Spider and AmbiQT, read from the folders that their publishers distribute."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from winnow.errors import WinnowError
from winnow.util.json_io import json_values
from winnow.util.notes import Notes
from winnow.worlds.sql.ambiguity import ambiguity_of
from winnow.worlds.sql.questions import Question, QuestionSet

_SOURCES = {
    "bird": "https://bird-bench.github.io",
    "spider": "https://yale-lily.github.io/spider",
    "ambiqt": "https://github.com/testzer0/AmbiQT",
}
_AMBIGUITIES = ("col-synonyms", "tbl-synonyms", "tbl-split", "tbl-agg")


def bird(folder: Path, splits: Collection[str], train_file: str | None = None) -> QuestionSet:
    names = {
        "train": [train_file or "train.json"],
        "evaluation": ["dev.json", "mini_dev_sqlite.json"],
    }
    questions = []
    for split in splits:
        file = _found(folder, names[split], "bird")
        part = "train" if split == "train" else "dev"
        home = file.parent / f"{part}_databases"
        home = home / home.name if (home / home.name).is_dir() else home  # as its zip unpacks
        for number, row in _rows(file, "question", "SQL"):
            name, kind = f"bird-{part}-{row.get('question_id', number)}", row.get("difficulty")
            database, hint = _database(folder, home, row), str(row.get("evidence") or "")
            gold = [row["SQL"]]
            questions.append(
                Question(name, split, str(kind or "bird"), database, row["question"], gold, hint)
            )
    return QuestionSet(folder, questions, "bird")


def spider(folder: Path, splits: Collection[str], train_file: str | None = None) -> QuestionSet:
    names = {"train": [train_file or "train_spider.json"], "evaluation": ["dev.json"]}
    questions = []
    for split in splits:
        file = _found(folder, names[split], "spider")
        for number, row in _rows(file, "question", "query"):
            name = f"spider-{'train' if split == 'train' else 'dev'}-{number}"
            database = _database(folder, file.parent / "database", row)
            questions.append(
                Question(name, split, "spider", database, row["question"], [row["query"]])
            )
    return QuestionSet(folder, questions, "spider")


def ambiqt(folder: Path, splits: Collection[str], train_file: str | None = None) -> QuestionSet:
    """Load AmbiQT. Its questions are on Spider's databases, which are looked for beside it."""
    if "train" in splits:
        raise WinnowError("AmbiQT is for evaluation alone. Name it under `benchmarks`.")
    home = _found(folder.parent / "spider", ["dev.json"], "spider").parent
    questions = []
    for kind in _AMBIGUITIES:
        names = [f"{kind}/validation.json", f"{kind}/validation_rebuilt.json"]
        file = _found(folder, names, "ambiqt")
        for number, row in _rows(file, "question", "orig_query", "query1", "query2"):
            try:
                ambiguity = ambiguity_of(kind, row)
            except (LookupError, TypeError, ValueError, AttributeError):
                problem = f"{file}, item {number + 1} does not say how its schema was altered"
                raise WinnowError(f"{problem}. Get it again: {_SOURCES['ambiqt']}") from None
            name, database = f"ambiqt-{kind}-{number}", _database(home, home / "database", row)
            solutions = [row["orig_query"], row["query1"], row["query2"]]
            schema = str(row.get("schema_without_content") or "")
            asked = (name, "evaluation", kind, database, row["question"], solutions)
            questions.append(Question(*asked, schema=schema, ambiguity=ambiguity))
    return QuestionSet(home, questions, "spider")


LOADERS: dict[str, Callable[[Path, Collection[str], str | None], QuestionSet]] = {
    "bird": bird,
    "spider": spider,
    "ambiqt": ambiqt,
}


def holding_out(loaded: QuestionSet, databases: Collection[str]) -> QuestionSet:
    """Make the questions on some of the training databases the unseen ones."""
    if unknown := set(databases) - {Path(question.database).stem for question in loaded.questions}:
        raise WinnowError(
            f"world.options.held_out: no training question in {loaded.folder} is on the database "
            f"`{min(unknown)}`. Correct its spelling, or remove it."
        )
    questions = [
        replace(it, split="evaluation") if Path(it.database).stem in databases else it
        for it in loaded.questions
    ]
    return loaded._replace(questions=questions)


def _found(folder: Path, names: list[str], data: str) -> Path:
    """Find the first of `names` in the folder, or one level down, where a zip may unpack it."""
    for pattern in (f"{depth}{name}" for name in names for depth in ("", "*/")):
        if found := sorted(folder.glob(pattern)):
            return found[0]
    raise WinnowError(
        f"{folder} holds no {names[0]}. Download the data from {_SOURCES[data]}, unpack it as "
        f"{data}/ in a folder, and name that folder in WINNOW_DATA. docs/sql.md lists the files."
    )


def _rows(file: Path, *fields: str) -> Iterator[tuple[int, dict[str, Any]]]:
    notes = Notes()
    for number, (place, row) in enumerate(json_values(file, False, notes)):
        for name in ("db_id", *fields):
            if not (isinstance(row, dict) and isinstance(row.get(name), str) and row[name].strip()):
                raise WinnowError(f"{place} needs `{name}`, as text. Mend it, or get it again.")
        if Path(row["db_id"]).name != row["db_id"] or row["db_id"] == "..":
            raise WinnowError(f"{place}: `db_id` must be a folder's name, not a path. Mend it.")
        yield number, row
    if notes.warnings:
        raise WinnowError(f"{file} is cut short. Get it again.")


def _database(folder: Path, home: Path, row: dict[str, Any]) -> str:
    return str((home / row["db_id"] / f"{row['db_id']}.sqlite").relative_to(folder))
