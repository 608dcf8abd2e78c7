"""Count each episode once, though a log may hold it several times."""

import pickle
import tempfile
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path

from winnow.logs.read.resumes import Entry, superseded
from winnow.records import Episode
from winnow.util.notes import Notes

_HELD_BYTES = 100 << 20  # of episodes in memory, past which the others wait on disk
_EPISODE_BYTES = 2000  # what Python takes beside the text


def once_each(
    logged: Iterable[tuple[Entry, Episode]], settle: Callable[[list[Entry]], None], notes: Notes
) -> Iterator[tuple[Entry, Episode]]:
    """Yield the episodes without copies, and without those that a later entry supersedes.

    Only the end of the logs tells which those are, so the episodes wait, many in a temporary file.
    Before the first is yielded, `settle` is given the entries of all that count.
    """
    with tempfile.TemporaryFile() as file:
        entries, held, size = [], deque[Episode](), 0
        for entry, episode in logged:
            entries.append(entry)
            if (size := size + entry.size + _EPISODE_BYTES) < _HELD_BYTES:
                held.append(episode)
            else:
                pickle.dump(episode, file)
        kept = entries
        finders = (_same_samples, _earlier_dumps, _namesakes, _merged_files, _copies, superseded)
        for find in (*finders, _scored_again):
            dropped = set(find(kept, notes))
            kept = [entry for entry in kept if entry not in dropped]
        settle(kept)
        wanted = set(kept)
        file.seek(0)
        for entry in entries:
            episode = held.popleft() if held else pickle.load(file)
            if entry in wanted:
                yield entry, episode


def _same_samples(entries: Sequence[Entry], notes: Notes) -> Iterator[Entry]:
    """Yield all but the last entry of each sample that has an id, as in a retried evaluation."""
    last = {(entry.sample, entry.generation): entry for entry in entries if entry.sample}
    for entry in entries:
        if entry.sample and (later := last[entry.sample, entry.generation]) is not entry:
            notes.warn(f"Samples of {entry.path} come again in {later.path}. The later were kept.")
            yield entry


def _scored_again(entries: Sequence[Entry], notes: Notes) -> Iterator[Entry]:
    """Yield all but the last row of each episode that a file logs again, by its id and its text."""
    for path, of_file in groupby(entries, lambda entry: entry.path):
        by_id = defaultdict(list)
        for entry in (entry for entry in of_file if entry.own_id is not None):
            by_id[entry.own_id, entry.generation, entry.split, entry.attempt].append(entry)
        # An id that several texts share, or that every row repeats, is that of a task or a group.
        is_unique = all(len({row.text for row in rows}) == 1 for rows in by_id.values())
        earlier = [row for rows in by_id.values() for row in rows[:-1]]
        if is_unique and earlier and any(len(rows) == 1 for rows in by_id.values()):
            notes.warn(f"{path} logs some episodes again under the same id. The later were kept.")
            yield from earlier


def _merged_files(entries: Sequence[Entry], notes: Notes) -> Iterator[Entry]:
    """Yield the rows of a file that is two or more of the others put together, and nothing else."""
    files = [list(rows) for _, rows in groupby(entries, lambda entry: entry.path)]
    by_first_row = defaultdict(list)
    for rows in files:
        by_first_row[rows[0].generation, rows[0].said].append(rows)
    for rows in files if len(files) > 2 else ():
        left = Counter((row.generation, row.said) for row in rows)
        parts = [it for key in left for it in by_first_row.get(key, ()) if len(it) < len(rows)]
        is_varied = len(left) > len(parts)  # single rows may recur by chance
        for part in parts:
            if (held := Counter((row.generation, row.said) for row in part)) <= left:
                left -= held
        if is_varied and not left:
            notes.say(f"{rows[0].path} holds only the rows of other files. Each counts once.")
            yield from rows


def _earlier_dumps(entries: Sequence[Entry], notes: Notes) -> Iterator[Entry]:
    """Yield all but the last dump of a file to which all the rows so far were added each time."""
    for path, of_file in groupby(entries, lambda entry: entry.path):
        rows = list(of_file)
        contents, starts = [row.content for row in rows], [0]
        for start in (n for n in range(1, len(rows)) if contents[n] == contents[0]):
            size = start - starts[-1]
            is_longer = size > (starts[-1] - starts[-2] if len(starts) > 1 else 1)
            dump = range(starts[-1], start) if is_longer and start + size < len(rows) else ()
            is_repeated = dump and all(contents[n] == contents[n + size] for n in dump)
            if is_repeated and contents[start + size] not in contents[starts[-1] : start]:
                starts.append(start)
        # Attempts that came out alike could look like two dumps, but do so at every step.
        last = contents[starts[-1] :]
        goes_on = rows[-1].generation > rows[0].generation and len(set(last)) == len(last)
        if len(starts) > 2 or (len(starts) == 2 and goes_on):
            notes.say(f"{path} holds all the rows so far {len(starts)} times. Each counts once.")
            yield from rows[: starts[-1]]


def _namesakes(entries: Sequence[Entry], notes: Notes) -> Iterator[Entry]:
    """Yield the rows with which a file repeats the whole of one with its name.

    That is a backup, the same log in another format, or the log as an earlier checkpoint saved it.
    """
    alike: dict[tuple[str, int], list[list[Entry]]] = defaultdict(list)
    for path, of_file in groupby(entries, lambda entry: entry.path):
        rows = list(of_file)
        alike[Path(path.name.removesuffix(".gz")).stem, rows[0].said].append(rows)
    for files in alike.values():
        for shorter, longer in pairwise(sorted(files, key=len)):
            said = [row.said for row in shorter]
            outer, inner = sorted((shorter[0].path.parent, longer[0].path.parent))
            # Equal logs in folders side by side are left to be reported as two runs.
            is_twin = inner.is_relative_to(outer) and shorter[0].generation == longer[0].generation
            may_be_copy = len(set(said)) > 1 and (is_twin or len(longer) > len(shorter))
            if may_be_copy and said == [row.said for row in longer[: len(said)]]:
                notes.say("Rows that a file repeats from another of the same name count once.")
                yield from longer[: len(said)]


def _copies(entries: Sequence[Entry], notes: Notes) -> Iterator[Entry]:
    """Yield the rows with which a file repeats, in order, what another holds of the same step.

    Equal rows within a file are attempts that came out alike, and all count.
    """
    held: dict[tuple[int | None, int], list[list[Entry]]] = defaultdict(list)
    for path, of_file in groupby(entries, lambda entry: entry.path):
        steps: dict[int | None, list[Entry]] = defaultdict(list)
        for entry in of_file:  # a file's name may tell only when it was saved
            steps[entry.generation if entry.dated else None].append(entry)
        repeated: list[tuple[Entry, Entry]] = []
        for step, rows in steps.items():
            earlier = held[step, rows[0].content]
            overlaps = (_overlap(other, rows) for other in earlier)
            longest = max(overlaps, key=len, default=None)
            repeated += longest or []
            earlier.append(rows)
        if not repeated:
            continue
        first = repeated[0][0].path
        varied = len({copy.content for _, copy in repeated}) > 1  # one row may recur by chance
        if varied or _is_gzip_of(first, path) or _is_table(path):
            notes.say(f"Rows that files in {path.parent} repeat from other files count once.")
            yield from (copy for _, copy in repeated)


def _overlap(earlier: Sequence[Entry], later: Sequence[Entry]) -> list[tuple[Entry, Entry]]:
    """Pair the rows of two files, if one opens with all of the other's and may be its copy."""
    one, other = earlier[0].path, later[0].path
    if one.parent != other.parent and not _is_gzip_of(one, other):
        return []
    is_longer = len(later) > len(earlier)  # a next step that is no longer may just come out alike
    is_twin = one.parent == other.parent and _is_gzip_of(one, other)
    if earlier[0].generation != later[0].generation and not (
        is_longer or is_twin or _is_table(other)
    ):
        return []
    pairs = list(zip(earlier, later, strict=False))
    return pairs if all(a.content == b.content for a, b in pairs) else []


def _is_gzip_of(one: Path, other: Path) -> bool:
    return f"{one.name}.gz" == other.name or f"{other.name}.gz" == one.name


def _is_table(path: Path) -> bool:
    return path.name.removesuffix(".gz").endswith(".table.json")
