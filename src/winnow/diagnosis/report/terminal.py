"""What `winnow diagnose` prints: a summary of at most 25 lines, and on request the details."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from winnow.diagnosis.report.table import LEGEND, dated, generation_table
from winnow.errors import strip_control_chars
from winnow.records.diagnosis import AbilitySeries, Changes, Diagnosis, Shift, when
from winnow.util.text import aligned

MOST_LINES = 25
_NARROWEST, _WIDEST, _LABEL_WIDTH = 72, 100, 14  # columns
_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 41
_SHIFTS_SHOWN = 3
_LEAST_TASKS = 5  # that recur, for their losses and gains to be worth a line


class _Row(NamedTuple):
    label: str
    text: str
    rank: int = 0  # the highest is the first to be left out, and a row of rank 0 never is
    most_lines: int = 3


def print_diagnosis(diagnosis: Diagnosis, out: Path, details: bool = False) -> None:
    lines = [*(detail_lines(diagnosis) if details else []), *summary_lines(diagnosis, out)]
    print(strip_control_chars("\n".join(lines)))


def summary_lines(diagnosis: Diagnosis, out: Path) -> list[str]:
    """Lay out the summary, leaving out its least important rows until it fits."""
    head = [f"Run: {' '.join(diagnosis.name.split())}"] if diagnosis.name else []
    head += textwrap.wrap(f"Verdict: {diagnosis.verdict}. {dated(diagnosis)}", terminal_width())
    head += textwrap.wrap(diagnosis.reasons[0], terminal_width(), max_lines=2)
    foot = f"{'Report':{_LABEL_WIDTH}}{out / 'report.html'}, with diagnosis.json beside it"
    rows = list(_rows(diagnosis))
    while len(lines := [*head, "", *_laid_out(rows), foot]) > MOST_LINES:
        rows.remove(max(reversed(rows), key=lambda row: row.rank))
    return lines


def _rows(diagnosis: Diagnosis) -> Iterator[_Row]:
    for position, note in enumerate(diagnosis.rests_on):
        if all(note != cause.text for cause in diagnosis.causes):
            yield _Row("Rests on", note, rank=4 * position)
    if diagnosis.checkpoint and len(diagnosis.ability[0].points) > 2:
        yield _Row("Trend", _sparkline(diagnosis.ability[0]), rank=5)
    for position, cause in enumerate(diagnosis.causes):
        yield _Row("Cause", cause.text, rank=position)
    if diagnosis.causes and (cause := diagnosis.causes[0]).example:
        example = diagnosis.examples[cause.example]
        text = f"{diagnosis.unit} {example.step}: {cause.quote or '(an empty reply)'}"
        yield _Row("Example", text)
    if checkpoint := diagnosis.checkpoint:
        yield _Row("Keep", f"Checkpoint {checkpoint.step}. {checkpoint.reason}")
    if diagnosis.changes:
        yield from _change_rows(diagnosis.changes, diagnosis.unit)
    for position, highlight in enumerate(diagnosis.highlights[:3]):
        yield _Row("Also", highlight, rank=7 + 2 * position)
    if diagnosis.not_measured:
        yield _Row("Not measured", ", ".join(diagnosis.not_measured), most_lines=2)
    inconclusive = diagnosis.verdict == "inconclusive"
    steps = diagnosis.to_log if inconclusive else diagnosis.advice
    if diagnosis.checkpoint and diagnosis.verdict in ("warning", "collapse"):
        steps = steps[1:]  # the first names the checkpoint, which has its own row
    for position, step in enumerate(steps[:2]):
        yield _Row("To log" if inconclusive else "Advice", step, rank=3 + 7 * position)
    if count := len(diagnosis.warnings):
        label = f"Warning 1/{count}" if count > 1 else "Warning"
        yield _Row(label, diagnosis.warnings[0], most_lines=2)
    episodes = sum(generation.episodes for generation in diagnosis.generations)
    successes = sum(generation.successes for generation in diagnosis.generations)
    unknown = sum(generation.unknown_outcomes for generation in diagnosis.generations)
    counts = f"{episodes:,} episodes, {successes:,} success{'es' * (successes != 1)}"
    counts += f", {unknown:,} unknown outcomes" * bool(unknown)
    if unknown == episodes:
        counts = f"{episodes:,} episodes, none with a known outcome"
    yield _Row("Read", f"{counts}. --details says how, and lists each generation.", 6)


def _change_rows(changes: Changes, unit: str) -> Iterator[_Row]:
    def listed(what: str, shifts: Sequence[Shift]) -> str:
        shown = shifts[:_SHIFTS_SHOWN]
        return ", ".join(f"{what}`{s.text}` {s.before:.0%} to {s.after:.0%}" for s in shown)

    before, after = (when(unit, s.first_step, s.step) for s in (changes.before, changes.after))
    kinds = {"": changes.phrases, "the step ": changes.steps, "the answer ": changes.answers}
    rose = next((listed(what, kind.rose) for what, kind in kinds.items() if kind.rose), None)
    fell = next((listed(what, kind.fell) for what, kind in kinds.items() if kind.fell), None)
    said = [f"Rose: {rose}."] * bool(rose) + [f"Fell: {fell}."] * bool(fell)
    if changes.recurring_tasks >= _LEAST_TASKS:
        lost, gained, tasks = changes.lost_count, changes.gained_count, changes.recurring_tasks
        said.append(f"Of {tasks:,} recurring tasks, {lost:,} were lost and {gained:,} gained.")
    if said:
        yield _Row("Changed", f"Replies {before} against those {after}. {' '.join(said)}", 2, 5)


def _sparkline(series: AbilitySeries) -> str:
    """Draw a series in bars, from zero. A long one keeps evenly spaced steps."""
    points = series.points
    values = [point.value or 0 for point in points]
    low, high = min(0, *values), max(values)
    shown = [*values[: -1 : 1 + (len(values) - 1) // _MOST_BARS], values[-1]]
    heights = (round((value - low) / (high - low or 1) * (len(_BARS) - 1)) for value in shown)
    bars = "".join(_BARS[height] for height in heights)
    return f"{bars} {series.name}, {points[0].first_step}-{points[-1].step}"


def _laid_out(rows: Sequence[_Row]) -> Iterator[str]:
    previous = None
    for row in rows:
        yield from textwrap.wrap(
            " ".join(row.text.split()),
            terminal_width(),
            initial_indent=(row.label * (row.label != previous)).ljust(_LABEL_WIDTH),
            subsequent_indent=" " * _LABEL_WIDTH,
            break_on_hyphens=False,
            max_lines=row.most_lines,
            placeholder=" …",
        )
        previous = row.label


def detail_lines(diagnosis: Diagnosis) -> list[str]:
    evaluated = " The table is of the evaluation runs." * (diagnosis.judged_on == "evaluation")
    why = list(dict.fromkeys([*diagnosis.reasons, *(cause.text for cause in diagnosis.causes)]))
    return [
        *bullet_list("Input", diagnosis.read),
        *bullet_list("Warnings", diagnosis.warnings),
        *aligned(generation_table(diagnosis)),
        f"  {LEGEND}{evaluated}\n",
        *bullet_list("Why", why),
        *bullet_list("What happened", diagnosis.highlights),
        *bullet_list("What to change", diagnosis.advice),
        *bullet_list("What to log", diagnosis.to_log),
    ]


def terminal_width() -> int:
    return max(_NARROWEST, min(_WIDEST, shutil.get_terminal_size((_WIDEST, 24)).columns))


def bullet_list(heading: str, items: Sequence[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(
        terminal_width(),
        initial_indent="  - ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [heading, *map(wrapper.fill, items), ""] if items else []
