"""Read episodes from log files, dictionaries or a data frame."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

from tqdm import tqdm

from winnow.errors import WinnowError
from winnow.logs.read import cells, columns
from winnow.logs.read.columns import Fields
from winnow.logs.read.details import Details
from winnow.logs.read.discovery import LogFile, counter_word
from winnow.logs.read.evaluation import is_evaluation_row
from winnow.logs.read.events import without_events
from winnow.logs.read.finder import Finder
from winnow.logs.read.formats import INSPECT, WINNOW, Row, rows_of
from winnow.logs.read.grading import Grading
from winnow.logs.read.messages import conversation
from winnow.logs.read.opening import (
    Opening,
    is_other_line,
)
from winnow.logs.read.own_episodes import own_episode, verification_of
from winnow.logs.read.repeats import once_each
from winnow.logs.read.resumes import Entry
from winnow.logs.read.reward_columns import REWARD
from winnow.logs.read.separate_runs import check_one_run
from winnow.logs.read.success import rule_for_any_reward, success_rule, without_contradiction
from winnow.logs.read.verbatim import score_column, verbatim
from winnow.records import Action, Episode, Message
from winnow.util.notes import Notes
from winnow.util.seeds import digest
from winnow.util.text import clean

Source = str | os.PathLike[str] | Iterable[Any]  # a path, paths, rows or a data frame
_NUMBERING = re.compile(
    r"(?:attempt|sample|trial|seed|repeat|rollout|epoch|(?:\w+_)?rank|worker|shard|process)"
    r"(?:_(?:id|idx|index|no|num|number))?"
)
_RUN_COLUMNS = ("run_name", "run_id", "run", "experiment")
_OWN_IDS = ("episode_id", "rollout_id", "trajectory_id", "traj_id")
_PATIENCE = 2  # seconds of reading, after which a terminal shows progress
_LONGEST_TASK = 80
_MAY_COME_LATE = ("summary", "task_type", "split")  # after the rows that are guessed from


def paths_or_rows(source: Source) -> tuple[list[Path], Iterator[Any]]:
    """Return a source's paths and its rows, of which at most one is not empty."""
    if isinstance(source, str | os.PathLike):
        source = [source]
    if not isinstance(source, Iterable) or isinstance(source, Mapping):
        kind = type(source).__name__
        raise WinnowError(f"A {kind} holds no rows. Give a path, dictionaries or a data frame.")
    if hasattr(source, "iloc") and hasattr(source, "to_dict"):
        return [], iter(source.to_dict("records"))
    items = iter(source)
    first = list(islice(items, 1))
    if first and isinstance(first[0], str | os.PathLike):
        return [Path(path) for path in chain(first, items)], iter(())
    return [], chain(first, items)


@dataclass
class Reader:
    """Reads episodes. `chosen` gives a column to some of the roles in `columns.NAMES`.

    With `verbatim`, each episode is a `Verbatim`, whose reward is from the column `score`.
    With `whole_run`, the logs are a run's as it left them: outcomes are told by whatever reward
    there is, and files that do not fit with the others are left out.
    """

    notes: Notes
    chosen: Mapping[str, str] = field(default_factory=dict)
    success: str | None = None
    verbatim: bool = False
    score: str | None = None
    whole_run: bool = False
    # What the reading has met so far.
    loops: set[Literal["rejection", "rl"] | None] = field(default_factory=set)
    side_files: list[LogFile] = field(default_factory=list)  # which hold no episodes
    other_lines: dict[LogFile, list[tuple[str, Fields]]] = field(default_factory=dict)
    counters: set[str] = field(default_factory=set)  # the words by which steps are counted
    _grading: Grading = field(default_factory=Grading)

    def read(
        self, source: Source, name: str, in_order: bool = False, one_run: bool = False
    ) -> Iterator[Episode]:
        """Read any source. Messages call it `name` if it is not made of files.

        With `one_run`, episodes of several runs are an error, and otherwise a warning.
        """
        paths, rows = paths_or_rows(source)
        return self.files(paths, in_order, one_run) if paths else self.objects(rows, name, one_run)

    def files(
        self, paths: Sequence[Path], in_order: bool = False, one_run: bool = False
    ) -> Iterator[Episode]:
        logs = self._finder().logs(paths, in_order)
        logged = (pair for found, opening in logs for pair in self._episodes(opening, found))
        return self._settled(logged, paths, one_run and not in_order)

    def objects(self, items: Iterable[Any], name: str, one_run: bool = False) -> Iterator[Episode]:
        """Read `Episode` objects, or rows as dictionaries."""
        values = (
            (f"{name}[{index}]", item.model_dump() if isinstance(item, Episode) else item)
            for index, item in enumerate(items)
        )
        found = LogFile(Path(name), True, None)
        rows = (r for place, v in without_events(values) for r in rows_of(v, place, found.path))
        opening = self._finder().opened(rows, found, False)
        return self._settled(self._episodes(opening, found) if opening else (), (), one_run)

    def _finder(self) -> Finder:
        return Finder(self.notes, self.chosen, bool(self.success), self.whole_run, self.side_files)

    def _settled(
        self, logged: Iterable[tuple[Entry, Episode]], named: Sequence[Path], one_run: bool
    ) -> Iterator[Episode]:
        """Yield each episode once, with what only the whole of the logs can tell of it."""

        def settle(entries: list[Entry]) -> None:
            check_one_run(entries, named, one_run, self.notes)
            self._grading.settle((entry.grade for entry in entries if entry.grade), self.notes)

        shown = tqdm(
            logged, "Reading", unit=" episodes", delay=_PATIENCE, leave=False, disable=None
        )
        for entry, episode in once_each(shown, settle, self.notes):
            if entry.grade and (success := self._grading.judge(entry.grade)) is not None:
                episode.success, episode.judged = success, True
            yield episode

    def _episodes(self, opening: Opening, found: LogFile) -> Iterator[tuple[Entry, Episode]]:
        first, roles, chosen = opening.sample, opening.roles, opening.chosen
        place, known, sample = first[0].place, first[0].format, [row.fields for row in first]
        self.loops.add(known.loop)
        self.counters.add(cells.plain_name(roles.get("generation") or counter_word(found)))
        if self.whole_run and not self.success:
            judged = rule_for_any_reward(sample, known, place)
        else:
            judged = success_rule(self.success, sample, known, place)
        if not (self.success or self.whole_run):
            judged = without_contradiction(judged, sample, known)
        self._report(first[0], roles, judged.description, found)
        score = (
            score_column(self.score, sample, judged.description, place) if self.verbatim else None
        )
        if self.verbatim and known.unfit_to_train:
            self.notes.warn(known.unfit_to_train)
        if score:
            self.notes.say(f"The score is `{score}`.")
        late = [role for role in _MAY_COME_LATE if role not in roles and role not in chosen]
        decimal = cells.decimal_comma_columns(sample)
        decimal -= {name for role, name in roles.items() if role != "entropy"}
        _refuse_doubtful_points(first, score)
        verification = verification_of(found.path, self.notes) if known is WINNOW else None
        overridden = [*chosen, *["success"] * bool(self.success)]
        details = Details(sample, known, roles, self.notes)
        run = next((name for name in _RUN_COLUMNS if name in sample[0]), None)
        numbering = [name for name in sample[0] if _NUMBERING.fullmatch(cells.plain_name(name))]
        numbering += [run] if run else []
        for row in chain(opening.first, opening.rest):
            if is_other_line(row, roles):
                self.other_lines.setdefault(found, []).append((row.place, row.fields))
                continue
            if decimal:
                row = row._replace(fields=cells.with_decimal_points(row.fields, decimal))
            for role in late:
                if role not in roles and isinstance(row.fields.get(role), str) and row.fields[role]:
                    roles[role] = role
                    self.notes.say(f"`{role}` is read from {row.place} on, where it first appears.")
            try:
                if row.format is WINNOW and not overridden:
                    episode = own_episode(row, verification, None, ())
                else:
                    success, more = judged.judge(row.fields), details.of(row.fields, row.place)
                    episode = _episode(row, roles, found.generation, success, more)
                    if row.format is WINNOW:
                        episode = own_episode(row, verification, episode, overridden)
                if self.verbatim:
                    episode = verbatim(episode, row, roles, score, self.notes)
                grade = judged.grade(row.fields) if judged.grade else None
            except cells.BadCell as error:
                raise WinnowError(f"{row.place}: {error}.") from None
            if found.evaluation:
                episode.split = "evaluation"
            entry = _entry(row, episode, found, "generation" in roles, numbering)
            entry.grade, entry.run = grade, run and str(row.fields.get(run) or "")
            yield entry, episode
        if found in self.other_lines:
            self.notes.say("Lines that are no episodes, such as summaries, were passed over.")

    def _report(self, row: Row, roles: Mapping[str, str], success: str, found: LogFile) -> None:
        taken = {role.replace("_", " "): f"`{name}`" for role, name in roles.items()}
        if found.generation is not None:
            taken = {"generation": "the path", **taken}
        taken.setdefault("task", "the prompt, if there is one")
        parts = "; ".join(f"{role}: {source}" for role, source in taken.items())
        self.notes.say(f"Read as {row.format.name}. {parts}; success: {success}.")
        if found.evaluation:
            name = re.sub(r"\d+", "N", found.evaluation)
            self.notes.say(f"What is named `{name}` is taken for evaluation runs.")
        if found.guessed and "generation" not in roles:
            self.notes.say(
                f"{found.path} tells no step, and was placed last, at {found.generation}."
            )
        if row.format.remark:
            self.notes.say(row.format.remark)


def _refuse_doubtful_points(rows: Sequence[Row], score: str | None) -> None:
    for name in rows[0].fields:
        is_reward = name == score or REWARD.search(cells.plain_name(name))
        if is_reward and (cell := cells.doubtful_point(row.fields.get(name) for row in rows)):
            place = next(row.place for row in rows if cell in str(row.fields.get(name)))
            raise WinnowError(
                f"{place}: `{name}` is {cell!r}, which may or may not mean thousands. Write "
                f"{cell.replace('.', '')} or {cell}0."
            )


def _entry(
    row: Row, episode: Episode, found: LogFile, dated: bool, numbering: Sequence[str]
) -> Entry:
    sample = str(row.fields.get("uuid", "")) if row.format is INSPECT else None
    content = repr(row.fields)
    hashes = hash(episode.task_id), hash((episode.split, content))
    entry = Entry(found.path, episode.generation, dated, episode.split, *hashes, sample)
    entry.has_step, entry.size = dated or found.generation is not None, len(content)
    entry.attempt = hash(tuple(str(row.fields.get(name)) for name in numbering))
    texts = tuple(message.content for message in episode.messages)
    own = next((name for name in _OWN_IDS if row.fields.get(name) not in (None, "")), None)
    entry.own_id, entry.text = hash(str(row.fields[own])) if own else None, hash(texts)
    outcome = episode.success, episode.reward, episode.summary
    entry.said = hash((texts, outcome, episode.split, entry.attempt, dated and entry.generation))
    return entry


def _episode(
    row: Row,
    roles: Mapping[str, str],
    generation: int | None,
    success: bool | None,
    details: Mapping[str, Any],
) -> Episode:
    def read(role: str, parse: Any, required: bool = False) -> Any:
        if not (name := roles.get(role)):
            return None
        value = columns.get(row.fields, name)
        if role == "text" and value is None:  # as where the call of the model failed
            value = ""
        if required and (value is columns.MISSING or value is None):
            raise cells.BadCell(f"`{name}` is missing. Fill it in, or delete the row")
        if value is columns.MISSING or (not required and cells.is_empty(value)):
            return None
        return cells.parse(name, value, parse)

    summary = read("summary", cells.label)
    messages = read("text", lambda value: conversation(value, "assistant"), not summary) or []
    if not messages or messages[0].role == "assistant":
        messages[:0] = read("prompt", lambda value: conversation(value, "user")) or []
    task = read("task", _task, required=True)
    if task and " " in task and not (messages and messages[0].role != "assistant"):
        messages.insert(0, Message(role="user", content=task))  # the task is spelt out
    logged = read("generation", cells.generation, required=True)
    entropy = read("entropy", cells.number)
    return Episode(
        id=clean(row.place),
        generation=next(number for number in (logged, generation, 1) if number is not None),
        task_id=_short_id(task or prompt_of(messages) or clean(row.place), named=bool(task)),
        task_type=read("task_type", lambda value: " ".join(cells.label(value).lower().split())),
        split="evaluation"
        if is_evaluation_row(read("split", cells.label), row.fields)
        else "rollout",
        messages=messages,
        actions=_actions(row.fields),
        success=bool(success),
        judged=success is not None,
        summary=summary,
        metrics={} if entropy is None else {"entropy": entropy},
        **details,
    )


def _task(value: Any) -> str:
    if not (task := cells.label(value)) or value != value:
        raise cells.BadCell("is empty. Fill it in, or delete the row")
    return task


def _actions(fields: Fields) -> list[Action]:
    """Return the actions that a known format has picked out."""
    listed = fields.get("actions")
    return [a for a in listed if isinstance(a, Action)] if isinstance(listed, list) else []


def prompt_of(messages: Sequence[Message]) -> str:
    """Return what came before the first reply, without the system message unless it is all."""
    count = next((n for n, m in enumerate(messages) if m.role == "assistant"), len(messages))
    asked = [m for m in messages[:count] if m.role == "user"] or messages[:count]
    return "\n".join(m.content or "" for m in asked if m.role != "tool").strip()


def _short_id(task: str, named: bool) -> str:
    """Shorten a long task id, and add its hash. Of a prompt the end is kept: many open alike."""
    words = " ".join(cells.label(task).split())
    if len(words) <= _LONGEST_TASK:
        return words
    part = f"{words[:60]}…" if named else f"…{words[-60:]}"
    return f"{part} #{digest(words)[:10]}"
