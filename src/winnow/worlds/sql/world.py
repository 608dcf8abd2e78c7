"""The `sql` world."""

import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from winnow.errors import WinnowError
from winnow.util.datasets import sql_folder
from winnow.util.text import clean
from winnow.util.thoughts import after_thoughts
from winnow.worlds.checks.code_blocks import code_blocks
from winnow.worlds.protocol import Outcome
from winnow.worlds.sql import ambiguity, approaches, schemas, structure
from winnow.worlds.sql.judge import Judge
from winnow.worlds.sql.own import own_questions
from winnow.worlds.sql.published import LOADERS, holding_out
from winnow.worlds.sql.questions import Question, QuestionSet
from winnow.worlds.task_world import Row, TaskWorld

_SYSTEM = {"role": "system", "content": "Answer with one SQLite query."}
_OPENING, _CLOSING = "```sql\n", "```"
_QUERY = re.compile(r"```(?:sql(?:ite)?\b)?(.*?)(?:```|$)", re.DOTALL | re.IGNORECASE)
_SQL = re.compile(r"\w*sql\w*")
_MOST_ROWS = 100_000


def query_in(reply: str) -> str:
    """Return the first block of SQL after any thoughts, or one on a single line, or all of it."""
    answer = after_thoughts(reply)
    if blocks := code_blocks(answer, _SQL, _has_no_open_quote):
        return blocks[0].strip()
    found = _QUERY.search(answer)
    return (found[1] if found else answer).strip()


def _has_no_open_quote(query: str) -> bool:
    return sqlite3.complete_statement(clean(query).replace("\0", " ") + "\n;")


class SqlWorld(TaskWorld):
    approaches = approaches.APPROACHES

    def tasks(self) -> Iterator[Row]:
        return (self._task(q) for q in self._set.questions if q.id not in self.left_out)

    def check(self, task: Row, reply: str) -> Outcome:
        query, reading = query_in(reply), None
        if task["ambiguity"]:
            if not (taken := ambiguity.reading_of(query, task["gold"], task["ambiguity"])):
                return Outcome(False, 0.0, reason="the query takes neither reading")
            reading, query = taken
        problem = self._judge.problem(task["database"], task["gold"], query)
        metrics = {"reading": float(reading)} if reading and not problem else {}
        return Outcome(not problem, float(not problem), metrics, reason=problem)

    def features(self, reply: str) -> Sequence[str]:
        return structure.features(query_in(reply))

    def strategies(self, reply: str) -> Mapping[str, str]:
        query = query_in(reply)
        return {"coarse": structure.coarse(query), "full_tree": structure.full_tree(query)}

    def canonical(self, reply: str) -> str | None:
        """Return the full tree. A comment could hide prose, so a query with one is no elite."""
        query = query_in(reply)
        tree = structure.full_tree(query)
        return None if tree == structure.UNPARSED or structure.has_comments(query) else tree

    def approaches_in(self, reply: str) -> Sequence[str]:
        return approaches.shown_by(query_in(reply))

    @cached_property
    def left_out(self) -> Mapping[str, str]:  # type: ignore[override]
        folder, questions, _ = self._set
        there = [q for q in questions if (folder / q.database).is_file()]
        if not there:
            example = f", such as {folder / questions[0].database}" if questions else ""
            raise WinnowError(f"No question has its database{example}. Unpack the databases too.")
        reasons = {q.id: "its database is missing" for q in questions}
        problems = self._judge.audit([(q.database, q.solutions[0], None) for q in there])
        for question, problem in zip(there, problems, strict=True):
            reasons[question.id] = f"the gold query is of no use: {problem}" if problem else ""
        ambiguous = [q for q in there if q.ambiguity and not reasons[q.id]]
        reasons |= dict.fromkeys(self._unreadable(ambiguous), "a gold reading is judged wrong")
        return {name: reason for name, reason in reasons.items() if reason}

    def _unreadable(self, questions: Sequence[Question]) -> Iterator[str]:
        trials = []
        for q in questions:
            for number, query in enumerate(q.solutions[1:], 1):
                taken = ambiguity.reading_of(query, q.solutions[0], q.ambiguity)
                if taken and taken[0] == number:
                    trials.append((q.id, (q.database, q.solutions[0], taken[1])))
                else:
                    yield q.id
        problems = self._judge.audit([trial for _, trial in trials])
        yield from (name for (name, _), bad in zip(trials, problems, strict=True) if bad)

    @cached_property
    def _set(self) -> QuestionSet:
        if (data := self.options.get("data", "own")) == "own":
            return own_questions()
        held_out = self.options.get("held_out")
        splits = self.options.get("splits", ["train"] if held_out else ["train", "evaluation"])
        folder = sql_folder(self.options).absolute()
        loaded = LOADERS[data](folder, splits, self.options.get("train_file"))
        return holding_out(loaded, held_out) if held_out else loaded

    @cached_property
    def _judge(self) -> Judge:
        convention = self.options.get("convention", self._set.convention)
        return Judge(
            self.sandbox, self._set.folder, convention, self.options.get("rows", _MOST_ROWS)
        )

    def _schema(self, question: Question) -> str:
        """Show the database. AmbiQT's altered ones exist only as the names of their columns."""
        file = self._set.folder / question.database
        if question.schema:
            return schemas.as_text(schemas.from_ambiqt(question.schema))
        if "synonyms" in question.ambiguity:
            return schemas.as_text(ambiguity.altered(schemas.schema_of(file), question.ambiguity))
        if self.options.get("schemas") == "ddl" and not question.ambiguity:
            return schemas.ddl_of(file)
        return schemas.as_text(schemas.schema_of(file))

    def _task(self, question: Question) -> Row:
        lines = [self._schema(question), question.hint and f"Hint: {question.hint}", question.text]
        solutions = question.solutions[1:] if question.ambiguity else question.solutions
        return {
            "id": question.id,
            "type": question.type,
            "split": question.split,
            "prompt": [_SYSTEM, {"role": "user", "content": "\n".join(filter(None, lines))}],
            "prefill": _OPENING,
            "stop": _CLOSING,
            "solutions": [f"{_OPENING}{solution}\n{_CLOSING}" for solution in solutions],
            "database": question.database,
            "gold": question.solutions[0],
            "ambiguity": question.ambiguity,
        }
