"""Find the steps that a resumed run logged twice, of which only the later count.

A step also comes again in a log that is shuffled, sorted by task, or joined from shards. So a log
counts as resumed only if each time that it goes back, it does as a resumed run does.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median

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


Stretch = dict[int, list[Entry]]  # rows by step, for as long as the steps rise


def superseded(entries: Sequence[Entry], notes: Notes) -> Iterator[Entry]:
    """Yield the rows of steps that were logged again, in the same file or in a later one."""
    by_split = defaultdict(list)
    for entry in entries:
        if entry.dated:
            by_split[entry.split].append(entry)
    for rows in by_split.values():
        files = (list(group) for _, group in groupby(rows, lambda entry: entry.path))
        dropped = {entry for file in files for entry in _replaced(file, notes)}
        yield from dropped
        if rows[0].path != rows[-1].path:
            yield from _replaced([entry for entry in rows if entry not in dropped], notes)


def _replaced(rows: Sequence[Entry], notes: Notes) -> list[Entry]:
    stretches: list[Stretch] = [{rows[0].generation: [rows[0]]}]
    for before, row in pairwise(rows):
        if row.generation < before.generation:
            stretches.append({})
        stretches[-1].setdefault(row.generation, []).append(row)
    standing, replaced = dict(stretches[0]), list[Entry]()
    for stretch in stretches[1:]:
        if not _resumes(standing, stretch):
            return []
        replaced += [row for step in stretch for row in standing.get(step, ())]
        standing |= stretch
    if replaced:
        steps = sorted({row.generation for row in replaced})
        notes.warn(
            f"{replaced[0].path}: {len(steps)} of the steps from {steps[0]} to {steps[-1]} were "
            f"logged again, as by a resumed run. The later were kept, and {len(replaced):,} "
            "earlier episodes were left out."
        )
    return replaced


def _resumes(standing: Stretch, stretch: Stretch) -> bool:
    """Say whether a stretch takes a run up again: it does whole steps over, and skips none."""
    start, end = min(stretch), max(stretch)
    again = [step for step in sorted(standing) if start <= step <= end]
    if again[:1] != [start] or any(step not in stretch for step in again):
        return False
    old, new = standing[start], stretch[start]
    if len(new) < len(old) or any(len(stretch[s]) < len(standing[s]) for s in again if s != end):
        return False
    same_tasks = {row.task for row in old} <= {row.task for row in new}
    same_file = old[0].path == new[0].path
    if start == min(standing):  # so does a second seed, or a second attempt at every task
        return same_file and same_tasks and end > max(standing)
    if same_tasks or not same_file:
        return same_tasks
    # With new prompts, it is another worker's share unless it is as large as a whole step.
    whole = median(len(rows) for step, rows in standing.items() if step < start)
    return len({row.task for row in new}) > 1 and len(new) == len(old) >= whole
