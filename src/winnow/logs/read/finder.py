"""Sort the files under some paths into logs of episodes and side files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import eq
from pathlib import Path

from winnow.errors import WinnowError
from winnow.logs.read import cells, columns
from winnow.logs.read.discovery import LogFile, discover, has_counter_name
from winnow.logs.read.formats import Row, is_training_set
from winnow.logs.read.opening import ROWS_TO_GUESS_FROM, Opening, first_rows, open_log, rows_in
from winnow.logs.read.success import records_outcomes
from winnow.util.notes import Notes


@dataclass
class Finder:
    """Opens the logs of episodes for a `Reader`, and adds the other files to `side_files`."""

    notes: Notes
    chosen: Mapping[str, str]
    has_rule: bool  # the user has said what a success is
    whole_run: bool
    side_files: list[LogFile]

    def logs(self, paths: Sequence[Path], in_order: bool) -> Iterator[tuple[LogFile, Opening]]:
        files = discover(paths, self.notes, in_order)
        if self.chosen.get("split") == "none":
            files = [found._replace(evaluation=None) for found in files]
        self.side_files += [found for found in files if not found.may_hold_episodes]
        files = [found for found in files if found.may_hold_episodes]
        by_path = in_order or self._names_beat_column(files)
        dated: dict[bool, Path] = {}
        for found, opening in self._logs_among(files, by_path):
            dated.setdefault(_has_steps(found, opening), found.path)
            if len(dated) > 1:
                raise WinnowError(
                    f"{dated[False]} tells no generation, though {dated[True]} does. Give it a "
                    "`generation` column or a name such as step_100, or leave it out."
                )
            yield found, opening
        if False in dated:
            self.notes.say(
                "No column or name tells a generation, so all is one. If each PATH is a "
                "generation, pass --in-order."
            )

    def _logs_among(
        self, files: Sequence[LogFile], by_path: bool
    ) -> Iterator[tuple[LogFile, Opening]]:
        """Open the files that hold episodes.

        A run's folder may also hold its data set, which has text too. So there, files that lack
        steps or outcomes are read only if no file has more.
        """
        lesser: dict[tuple[bool, bool], list[LogFile]] = defaultdict(list)
        has_read = False
        for found in files:
            if opening := self.opened(rows_in(found, self.notes), found, by_path):
                first, sample = opening.sample[0], [row.fields for row in opening.sample]
                is_judged = self.has_rule or bool(first.format.success)
                worth = (
                    _has_steps(found, opening),
                    is_judged or records_outcomes(sample, first.format),
                )
                if found.named or all(worth) or not self.whole_run:
                    has_read |= all(worth)
                    yield found, opening
                else:
                    lesser[worth].append(found)
        for found in lesser.pop(max(lesser)) if lesser and not has_read else ():
            if opening := self.opened(rows_in(found, self.notes), found, by_path):
                yield found, opening
        for (has_steps, _), left in lesser.items():
            more = f" and {len(left) - 1:,} more" * (len(left) > 1)
            self.notes.warn(
                f"Left out, for want of {'an outcome' if has_steps else 'a step'} that the other "
                f"logs have: {left[0].path}{more}. Name any such file to have it read."
            )

    def opened(self, rows: Iterator[Row], found: LogFile, by_path: bool) -> Opening | None:
        """Open a log, or return None if it holds no episodes."""
        chosen = {**self.chosen, **({"generation": "none"} if by_path else {})}
        opening = open_log(rows, chosen, found.named)
        if not opening.first and found.named:
            self.notes.warn(f"{found.path} holds no episode.")
        elif opening.first and not found.named and is_training_set(opening.first[0].fields):
            self.notes.say(f"{found.path} is a training set from winnow retain, and was left out.")
        elif opening.holds_episodes:
            return opening
        elif found.named or _has_prose(opening):
            listing = columns.listing([row.fields for row in opening.first])
            problem = f"{opening.first[0].place}: no column holds what the model wrote. {listing}"
            if found.named:
                raise WinnowError(f"{problem} Name it with --text-column.")
            if not any("--text-column" in warning for warning in self.notes.warnings):
                self.notes.warn(f"{problem} Such files were left out; --text-column can name one.")
        if not opening.holds_episodes:
            self.side_files.append(found)
        return None

    def _names_beat_column(self, files: Sequence[LogFile]) -> bool:
        """Say whether a column such as `step` starts again in files named `gen_1`, `gen_2`, ..."""
        if "generation" in self.chosen or not files or not all(map(has_counter_name, files)):
            return False
        first, last = (end(files, key=lambda found: found.generation or 0) for end in (min, max))
        starts, openings = set(), []
        for found in (first, last) if first.generation != last.generation else ():
            sample = [row.fields for row in first_rows(rows_in(found, Notes()))]
            name = columns.guess(sample, {}, "").get("generation")
            if not name or cells.plain_name(name) == "generation":
                return False
            starts.add((name, str(sample[0].get(name))))
            openings.append([*map(repr, sample)])
        grows = openings and len(openings[1]) >= min(len(openings[0]) + 1, ROWS_TO_GUESS_FROM)
        if grows and len(set(openings[0])) > 1 and all(map(eq, *openings)):
            return False  # the last file holds all the rows so far
        if len(starts) == 1:
            self.notes.warn(
                f"`{min(starts)[0]}` starts alike in {first.path} and {last.path}, so their names "
                "were taken for the generation. --generation-column names a column instead."
            )
        return len(starts) == 1


def _has_steps(found: LogFile, opening: Opening) -> bool:
    return "generation" in opening.roles or found.generation is not None


def _has_prose(opening: Opening) -> bool:
    """Say whether rows may be episodes whose text is under an unknown name."""
    worded = [
        any(isinstance(cell, str) and cell.count(" ") > 1 for cell in row.fields.values())
        for row in opening.first
    ]
    return sum(worded) > max(1, len(worded) / 2)
