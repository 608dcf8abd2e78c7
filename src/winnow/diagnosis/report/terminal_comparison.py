"""What `winnow diagnose --against` prints: two runs in two columns, in at most 25 lines."""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from winnow.diagnosis.report.comparison import comparison_table
from winnow.diagnosis.report.terminal import MOST_LINES, detail_lines, terminal_width
from winnow.errors import strip_control_chars
from winnow.records.diagnosis import Comparison, Diagnosis

_GAP = "  "
_MOST_CELL_LINES = 4


def print_comparison(this: Diagnosis, comparison: Comparison, out: Path, details: bool) -> None:
    lines = []
    for run in (this, comparison.run) if details else ():
        lines += [f"Run: {run.name}", *detail_lines(run)]
    print(strip_control_chars("\n".join([*lines, *comparison_lines(this, comparison, out)])))


def comparison_lines(this: Diagnosis, comparison: Comparison, out: Path) -> list[str]:
    """Lay out as many rows as fit. The page has the rest."""
    width, runs = terminal_width(), (this, comparison.run)
    lines = [*textwrap.wrap(comparison.summary, width, max_lines=3), ""]
    foot = ["", f"Every measure is in {out / 'report.html'}, and in diagnosis.json beside it."]
    rows = [["", *(run.name for run in runs)], *comparison_table(this, comparison)]
    if any(run.warnings for run in runs):
        rows.insert(2, ["Warnings", *(_warned(run) for run in runs)])
    for row in rows:
        laid_out = _columns(row, width)
        if len(lines) + len(laid_out) + len(foot) > MOST_LINES:
            break
        lines += laid_out
    return [*lines, *foot]


def _warned(run: Diagnosis) -> str:
    return f"{len(run.warnings)}: see --details" if run.warnings else "-"


def _columns(row: Sequence[str], width: int) -> list[str]:
    label = min(28, width // 4 + 3)
    widths = [label, *[(width - label) // 2 - len(_GAP)] * 2]
    cells = (
        textwrap.wrap(
            " ".join(cell.split()),
            room,
            max_lines=_MOST_CELL_LINES,
            placeholder=" …",
            break_on_hyphens=False,
        )
        for cell, room in zip(row, widths, strict=True)
    )
    parts = zip_longest(*cells, fillvalue="")
    return [_GAP.join(map(str.ljust, line, widths)).rstrip() for line in parts]
