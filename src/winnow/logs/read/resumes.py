"""Find the steps that a resumed run logged twice, of which only the later count.

A step also comes again in a log that is shuffled, sorted by task, or joined from shards. So a log
counts as resumed only if each time that it goes back, it does as a resumed run does.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median

from winnow.logs.read.grading import Grade
from winnow.util.notes import Notes


@dataclass(eq=False, slots=True)
class Entry:
    """What is remembered of a row, to tell whether it repeats another."""

    path: Path
    generation: int
    dated: bool  # by a column, and not by the file's name
    split: str
    task: int  # a hash
    content: int  # a hash of the whole row
    sample: str | None  # an id that no other attempt has
    has_step: bool = True  # by a column or by the file's name
    run: str | None = None  # as a column names it
    grade: Grade | None = None  # the reward that will tell its outcome
    size: int = 0  # characters
    attempt: int = 0  # a hash of the columns that name an attempt, a seed, a worker or a run
    own_id: int | None = None  # a hash of a column such as `episode_id`
    text: int = 0  # a hash of the messages
    said: int = 0  # a hash of the episode as it was read, which is the same in any file format


Stretch = dict[int, list[Entry]]  # rows by step, for as long as the steps rise


def superseded(entries: Sequence[Entry], notes: Notes) -> Iterator[Entry]:
    """Yield the rows of steps that were logged again, in the same file or in a later one."""
    by_split = defaultdict(list)
    for entry in entries:
        if entry.dated:
            by_split[entry.split].append(entry)
    for rows in by_split.values():
        files = [list(group) for _, group in groupby(rows, lambda entry: entry.path)]
        dropped = {entry for file in files for entry in _replaced(file, notes)}
        by_start = sorted(files, key=lambda file: file[0].generation)  # names may tell no order
        for order in (files, by_start) if len(files) > 1 else ():
            left = [entry for file in order for entry in file if entry not in dropped]
            if replaced := _replaced(left, notes):
                dropped.update(replaced)
                break
        yield from dropped
        yield from _done_twice([entry for entry in rows if entry not in dropped], notes)


def _replaced(rows: Sequence[Entry], notes: Notes) -> list[Entry]:
    stretches: list[Stretch] = [{rows[0].generation: [rows[0]]}]
    for before, row in pairwise(rows):
        if row.generation < before.generation:
            stretches.append({})
        stretches[-1].setdefault(row.generation, []).append(row)
    standing, replaced = dict(stretches[0]), list[Entry]()
    for stretch in stretches[1:]:
        if _is_another_attempt(standing, stretch):
            return []
        if not _resumes(standing, stretch, is_only_return=len(stretches) == 2):
            if _repeats_whole(standing, stretch) and rows[0].path == rows[-1].path:
                notes.warn(
                    f"{rows[0].path} goes through its steps {len(stretches)} times. Every pass "
                    "counts, as more attempts. If the run was started again, keep only the last."
                )
            return []
        replaced += [row for step in stretch for row in standing.get(step, ())]
        standing |= stretch
    return _announced(replaced, notes)


def _done_twice(rows: Sequence[Entry], notes: Notes) -> list[Entry]:
    """Return the first try at each step that a run was resumed at, and so logged twice in a row.

    Such a step has more rows than the others, which mostly have one size.
    """
    blocks = [list(block) for _, block in groupby(rows, lambda entry: entry.generation)]
    size, count = Counter(map(len, blocks)).most_common(1)[0]
    is_in_order = all(a[0].generation < b[0].generation for a, b in pairwise(blocks))
    is_usual = count > len(blocks) / 2 or len(blocks) == 2
    if not (is_in_order and is_usual) or len({row.task for row in rows}) < 2:
        return []
    replaced: list[Entry] = []
    for block in (block for block in blocks if size < len(block) <= 2 * size):
        old, new = ([row.task for row in part] for part in (block[:-size], block[-size:]))
        if old == new[: len(old)] and (len(old) == size or len(set(new)) > 1):
            replaced += block[:-size]
    return _announced(replaced, notes)


def _announced(replaced: list[Entry], notes: Notes) -> list[Entry]:
    if replaced:
        steps = sorted({row.generation for row in replaced})
        notes.warn(
            f"{replaced[0].path}: {len(steps)} of the steps from {steps[0]} to {steps[-1]} were "
            f"logged again, as by a resumed run. The later were kept, and {len(replaced):,} "
            "earlier episodes were left out."
        )
    return replaced


def _repeats_whole(standing: Stretch, stretch: Stretch) -> bool:
    tasks = [{step: _tasks(rows) for step, rows in held.items()} for held in (standing, stretch)]
    return standing[min(standing)][0].path == stretch[min(stretch)][0].path and tasks[0] == tasks[1]


def _is_another_attempt(standing: Stretch, stretch: Stretch) -> bool:
    """Say whether a column such as `attempt` or `rank` sets a stretch apart from all before it."""
    first, last, new = (
        {row.attempt for row in rows}
        for rows in (standing[min(standing)], standing[max(standing)], stretch[min(stretch)])
    )
    return not first.isdisjoint(last) and new.isdisjoint(first | last)


def _tasks(rows: Sequence[Entry]) -> frozenset[int]:
    return frozenset(row.task for row in rows)


def _stops_partway(old: Sequence[Entry], new: Sequence[Entry]) -> bool:
    """Say whether `new` is the start of the step `old` again, as a run leaves that dies in it."""
    in_order = all(a.task == b.task and a.path == b.path for a, b in zip(old, new, strict=False))
    return in_order and len(_tasks(new)) > 1


def _resumes(standing: Stretch, stretch: Stretch, is_only_return: bool) -> bool:
    """Say whether a stretch takes a run up again: it does whole steps over, and skips none."""
    start, end = min(stretch), max(stretch)
    again = [step for step in sorted(standing) if start <= step <= end]
    if again[:1] != [start] or any(step not in stretch for step in again):
        return False
    old, new = standing[start], stretch[start]
    if len(new) < len(old):
        return start == end > min(standing) and _stops_partway(old, new)
    if any(len(stretch[step]) < len(standing[step]) for step in again if step != end):
        return False
    same_tasks = _tasks(old) <= _tasks(new)
    same_file = old[0].path == new[0].path
    if start == min(standing):  # so does another seed, or another attempt at every task
        # Three or more whole passes are likelier to be those than so many finished runs.
        is_restart = end != max(standing) or is_only_return
        return same_file and same_tasks and is_restart
    if same_tasks or not same_file:
        return same_tasks
    # With new prompts, it is another worker's share unless it is as large as a whole step.
    whole = median(len(rows) for step, rows in standing.items() if step < start)
    return len({row.task for row in new}) > 1 and len(new) == len(old) >= whole
