"""Read episodes from log files, dictionaries or a data frame."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import eq
from pathlib import Path
from typing import Any, Literal

from winnow.errors import WinnowError
from winnow.logs.read import cells, columns
from winnow.logs.read.columns import Fields
from winnow.logs.read.discovery import LogFile, discover, has_counter_name
from winnow.logs.read.evaluation import is_evaluation_row
from winnow.logs.read.files import read_values
from winnow.logs.read.formats import INSPECT, WINNOW, Row, is_training_set, rows_of
from winnow.logs.read.messages import conversation
from winnow.logs.read.own_episodes import own_episode, verification_of
from winnow.logs.read.repeats import once_each
from winnow.logs.read.resumes import Entry
from winnow.logs.read.success import success_rule
from winnow.logs.read.verbatim import score_column, verbatim
from winnow.records import Action, Episode, Message
from winnow.util.notes import Notes
from winnow.util.seeds import digest
from winnow.util.text import clean

Source = str | os.PathLike[str] | Iterable[Any]  # a path, paths, rows or a data frame
_ROWS_TO_GUESS_FROM = 200
_TEXT_TO_GUESS_FROM = 50 << 20  # characters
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
    """

    notes: Notes
    chosen: Mapping[str, str] = field(default_factory=dict)
    success: str | None = None
    verbatim: bool = False
    score: str | None = None
    loops: set[Literal["rejection", "rl"] | None] = field(default_factory=set)

    def read(self, source: Source, name: str, in_order: bool = False) -> Iterator[Episode]:
        """Read any source. Messages call it `name` if it is not made of files."""
        paths, rows = paths_or_rows(source)
        return self.files(paths, in_order) if paths else self.objects(rows, name)

    def files(self, paths: Sequence[Path], in_order: bool = False) -> Iterator[Episode]:
        return once_each(self._logged(paths, in_order), self.notes)

    def _logged(self, paths: Sequence[Path], in_order: bool) -> Iterator[tuple[Entry, Episode]]:
        files = discover(paths, self.notes, in_order)
        if self.chosen.get("split") == "none":
            files = [found._replace(evaluation=None) for found in files]
        by_path = in_order or self._names_beat_column(files)
        dated: dict[bool, Path] = {}
        folders: dict[int, Path] = {}
        for found in files:
            for entry, episode in self._episodes(_rows(found, self.notes), found, by_path):
                has_generation = entry.dated or found.generation is not None
                dated.setdefault(has_generation, found.path)
                if len(dated) > 1:
                    raise WinnowError(
                        f"{dated[False]} tells no generation, though {dated[True]} does. Give it a "
                        "`generation` column or a name such as step_100, or leave it out."
                    )
                other = found.path.parent
                if episode.split != "evaluation":
                    other = folders.setdefault(episode.generation, other)
                if has_generation and other != found.path.parent and not in_order:
                    self.notes.warn(
                        f"{other} and {found.path.parent} hold the same generations, and were read "
                        "as one run. If they are two runs, name each alone."
                    )
                yield entry, episode
        if False in dated:
            self.notes.say(
                "No column or name tells a generation, so all is one. If each PATH is a "
                "generation, pass --in-order."
            )

    def _names_beat_column(self, files: Sequence[LogFile]) -> bool:
        """Say whether a column such as `step` starts again in files named `gen_1`, `gen_2`, ..."""
        if "generation" in self.chosen or not all(map(has_counter_name, files)):
            return False
        first, last = (end(files, key=lambda found: found.generation or 0) for end in (min, max))
        starts, openings = set(), []
        for found in (first, last) if first.generation != last.generation else ():
            sample = [row.fields for row in _opening(_rows(found, Notes()))]
            name = columns.guess(sample, {}, "").get("generation")
            if not name or cells.plain_name(name) == "generation":
                return False
            starts.add((name, str(sample[0].get(name))))
            openings.append([*map(repr, sample)])
        grows = openings and len(openings[1]) >= min(len(openings[0]) + 1, _ROWS_TO_GUESS_FROM)
        if grows and len(set(openings[0])) > 1 and all(map(eq, *openings)):
            return False  # the last file holds all the rows so far
        if len(starts) == 1:
            self.notes.warn(
                f"`{min(starts)[0]}` starts alike in {first.path} and {last.path}, so their names "
                "were taken for the generation. --generation-column names a column instead."
            )
        return len(starts) == 1

    def objects(self, items: Iterable[Any], name: str) -> Iterator[Episode]:
        """Read `Episode` objects, or rows as dictionaries."""
        rows = (
            row
            for index, item in enumerate(items)
            for fields in [item.model_dump() if isinstance(item, Episode) else item]
            for row in rows_of(fields, f"{name}[{index}]", Path(name))
        )
        return once_each(self._episodes(rows, LogFile(Path(name), True, None), False), self.notes)

    def _episodes(
        self, rows: Iterator[Row], found: LogFile, in_order: bool
    ) -> Iterator[tuple[Entry, Episode]]:
        if not (first := _opening(rows)):
            self.notes.warn(f"{found.path} holds no episode.")
            return
        if not found.named and is_training_set(first[0].fields):
            self.notes.say(f"{found.path} is a training set from winnow retain, and was left out.")
            return
        place, known, sample = first[0].place, first[0].format, [row.fields for row in first]
        chosen = {**self.chosen, **({"generation": "none"} if in_order else {})}
        try:
            roles = columns.guess(sample, chosen, place)
        except WinnowError:
            if found.named or columns.guess(sample, {}, place).keys() & {"text", "summary"}:
                raise
            roles = {}
        if not roles.keys() & {"text", "summary"}:
            problem = f"{place}: no column holds what the model wrote. {columns.listing(sample)}"
            if found.named:
                raise WinnowError(f"{problem} Name it with --text-column.")
            self.notes.warn(f"{problem} The file was left out; --text-column can name one.")
            return
        self.loops.add(known.loop)
        judged = success_rule(self.success, sample, known, place)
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
        verification = verification_of(found.path, self.notes) if known is WINNOW else None
        overridden = [*chosen, *["success"] * bool(self.success)]
        for logged in chain(first, rows):
            row = logged._replace(fields=cells.with_decimal_points(logged.fields, decimal))
            for role in late:
                if role not in roles and isinstance(row.fields.get(role), str) and row.fields[role]:
                    roles[role] = role
                    self.notes.say(f"`{role}` is read from {row.place} on, where it first appears.")
            try:
                if row.format is WINNOW and not overridden:
                    episode = own_episode(row, verification, None, ())
                else:
                    episode = _episode(row, roles, found.generation, judged.judge(row.fields))
                    if row.format is WINNOW:
                        episode = own_episode(row, verification, episode, overridden)
                if self.verbatim:
                    episode = verbatim(episode, row, roles, score, self.notes)
            except cells.BadCell as error:
                raise WinnowError(f"{row.place}: {error}.") from None
            episode.split = "evaluation" if found.evaluation else episode.split
            yield _entry(row, episode, found.path, "generation" in roles), episode

    def _report(self, row: Row, roles: Mapping[str, str], success: str, found: LogFile) -> None:
        taken = {role.replace("_", " "): f"`{name}`" for role, name in roles.items()}
        if found.generation is not None:
            taken = {"generation": "the path", **taken}
        taken.setdefault("task", "the prompt, if there is one")
        parts = "; ".join(f"{role}: {source}" for role, source in taken.items())
        self.notes.say(f"Read as {row.format.name}. {parts}; success: {success}.")
        if found.evaluation:
            self.notes.say(f"What is named `{found.evaluation}` is taken for evaluation runs.")
        if row.format.remark:
            self.notes.say(row.format.remark)


def _rows(found: LogFile, notes: Notes) -> Iterator[Row]:
    raw = read_values(found.path, columns.is_heading, notes)
    return (row for place, value in raw for row in rows_of(value, place, found.path))


def _opening(rows: Iterator[Row]) -> list[Row]:
    opening, size = [], 0
    for row in islice(rows, _ROWS_TO_GUESS_FROM):
        opening.append(row)
        size += sum(len(cell) for cell in row.fields.values() if isinstance(cell, str))
        if size > _TEXT_TO_GUESS_FROM:
            break
    return opening


def _entry(row: Row, episode: Episode, path: Path, dated: bool) -> Entry:
    sample = str(row.fields.get("uuid", "")) if row.format is INSPECT else None
    hashes = hash(episode.task_id), hash((episode.split, repr(row.fields)))
    return Entry(path, episode.generation, dated, episode.split, *hashes, sample)


def _episode(
    row: Row, roles: Mapping[str, str], generation: int | None, success: bool | None
) -> Episode:
    def read(role: str, parse: Any, required: bool = False) -> Any:
        name = roles.get(role)
        value = columns.get(row.fields, name or role)
        if name and required and (value is columns.MISSING or value is None):
            raise cells.BadCell(f"`{name}` is missing. Fill it in, or delete the row")
        if not name or value is columns.MISSING or (not required and cells.is_empty(value)):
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
