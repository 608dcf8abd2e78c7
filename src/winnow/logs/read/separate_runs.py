"""Tell whether the episodes under a path are those of one run or of several."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from winnow.errors import WinnowError
from winnow.logs.read.cells import NAME_PATTERNS
from winnow.logs.read.resumes import Entry
from winnow.util.notes import Notes

_WORKER = re.compile(r"(?i)(?:rank|worker|shard|node|proc|process|gpu|part|dp|actor)[-_=]?\d+")
_RUN_IN_A_NAME = re.compile(r"(?i)(?<![a-z])(?:seed|run|exp)(?:[-_=]?\d+|[-_][a-z](?![a-z]))")
_NUMBERS = re.compile(r"[0-9a-f]{8,}|\d+")  # counters and hashes
_MOST_NAMED = 6


def check_one_run(
    entries: Sequence[Entry], named: Collection[Path], refuse: bool, notes: Notes
) -> None:
    """Refuse, or else warn of, training episodes that cover the same steps in separate places.

    Files that the user `named` one by one are meant to be read together, and get only a warning.
    """
    training = [entry for entry in entries if entry.split != "evaluation"]
    if not (paths := {entry.path for entry in training}):
        return
    root = Path(os.path.commonpath([path.absolute().parent for path in paths]))
    named_steps = {entry.path: entry.generation for entry in training if not entry.dated}
    places = {path: _place(path, root, named_steps.get(path)) for path in paths}
    by_place, by_label = defaultdict(set), defaultdict(set)
    for entry in training:
        by_place[places[entry.path]].add(entry.generation)
        by_label[entry.run].add(entry.generation)
    lasting = {f"`{run}`": steps for run, steps in by_label.items() if run and len(steps) > 1}
    if runs := _overlapping(lasting):
        problem = f"The rows are of {len(runs)} runs: {_listed(runs)}."
        cure = "Save each run's rows in a file of its own. --against then sets two side by side."
    elif runs := _outermost(_overlapping(by_place)):
        problem = f"These hold the same steps, and so seem to be {len(runs)} runs: {_listed(runs)}."
        cure = f"Name one, or set two side by side: winnow diagnose {runs[0]} --against {runs[1]}."
        if any("*" in run for run in runs):
            cure = "Move each into a folder of its own. --against then sets two side by side."
        cure += " If they are parts of one run, name their files one by one."
        refuse &= not paths <= set(named)
    else:
        _warn_of_series_side_by_side(training, notes)
        return
    if not any(entry.has_step for entry in training):
        notes.warn(
            f"{_listed(runs)} tell no step, and were read as one generation. If they are separate "
            "runs or models, name one, and another with --against."
        )
    elif refuse:
        raise WinnowError(f"{problem} Two runs are never merged. {cure}")
    else:
        notes.warn(f"{problem} They were read as one run. If they are not, name each alone.")


def _warn_of_series_side_by_side(entries: Sequence[Entry], notes: Notes) -> None:
    """Warn of files that differ by a word, which may name a data set as well as a run."""
    kinds = {path: _NUMBERS.sub("*", path.name) for path in {entry.path for entry in entries}}
    steps = defaultdict(set)
    for entry in entries:
        steps[kinds[entry.path].removesuffix(".gz")].add(entry.generation)
    if names := _overlapping({name: held for name, held in steps.items() if len(held) > 1}):
        notes.warn(
            f"Files named {_listed(names)} hold the same steps, and were read as parts of one "
            "run. If they are separate runs, give each a folder of its own."
        )


def _outermost(places: Sequence[str]) -> list[str]:
    """Name each run by the highest folder that holds no other, as its metrics lie there too."""

    def widened(place: Path) -> Path:
        others = [Path(other) for other in places if Path(other) != place]
        above = (p for p in reversed(place.parents) if not any(o.is_relative_to(p) for o in others))
        return next(above, place)

    return [str(widened(Path(place))) for place in places]


def _place(path: Path, root: Path, step: int | None) -> str:
    """Return where a file's run lies: its folder, above any folders of steps or of workers."""
    below = path.absolute().relative_to(root).parts
    place = path.parents[len(below) - 1] if len(below) <= len(path.parents) else root
    has_counter = NAME_PATTERNS[0].search("/".join(below))
    for folder in below[:-1]:
        is_step = folder.isdecimal() and int(folder) == step and not has_counter
        if is_step or NAME_PATTERNS[0].fullmatch(folder):
            return str(place)
        if NAME_PATTERNS[0].search(folder):
            return str(place / NAME_PATTERNS[0].sub(_without_number, folder))
        if not _WORKER.fullmatch(folder):
            place /= folder
    run = _RUN_IN_A_NAME.search(path.name)
    if run and NAME_PATTERNS[0].search(path.name):
        return str(place / f"*{run[0]}*")
    return str(place / path.name if run else place)


def _without_number(counter: re.Match[str]) -> str:
    return f"{counter[0].removesuffix(counter[1])}*"


def _overlapping(steps: Mapping[str, set[int]]) -> list[str]:
    """Name those that share a step with another, or whose steps alternate with another's."""
    spans = {name: (min(held), max(held)) for name, held in steps.items()}
    found: set[str] = set()
    for one, other in combinations(steps, 2):
        starts, ends = zip(spans[one], spans[other], strict=True)
        if max(starts) < min(ends) or not steps[one].isdisjoint(steps[other]):
            found |= {one, other}
    return sorted(found)


def _listed(runs: Sequence[str]) -> str:
    more = len(runs) - _MOST_NAMED
    return ", ".join(runs[:_MOST_NAMED]) + f" and {more} more" * (more > 0)
