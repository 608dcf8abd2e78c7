"""The canvas that every figure is drawn on, with its style and colours."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import repeat
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from winnow.results.tables.io import write_table
from winnow.util.files import replacing

# Okabe and Ito's colours, which people with the common kinds of colour blindness can tell apart,
# and then four of Paul Tol's. Their sky blue is left out: it looks like a pale first colour.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000"]
_COLOURS += ["#882255", "#999933", "#332288", "#33BBEE"]
MARKERS = "osD^vP*X<>h"
GREY = "#B0B0B0"
OTHER = "other"
COMMON_BASIN = 0.1  # of the attempts
TOO_HARD = "no model solves more than one question on average"
COLUMNS = ("source", "panel", "series", "x", "y", "low", "high", "share")
SUFFIXES = (".pdf", ".png", ".csv")
_LETTERS_AN_INCH = 15
_LINE_HEIGHT = 0.17  # inches
_NONE = repeat(None)
Numbers = Iterable[Any]


class NoData(Exception):
    """The tables hold nothing for a figure to show. The message says what they lack."""


def colours_for(names: Iterable[str]) -> dict[str, str]:
    """Give each name a colour of its own, however many there are."""
    distinct = list(dict.fromkeys(names))
    is_few = len(distinct) <= len(_COLOURS)
    palette = _COLOURS if is_few else sns.color_palette("husl", len(distinct)).as_hex()
    return dict(zip(distinct, palette, strict=False))


def print_style() -> AbstractContextManager[None]:
    sizes: dict[Any, int] = {
        "axes.titlesize": 8,
        "axes.labelsize": 8,
        "figure.labelsize": 8,
        "font.size": 8,
    }
    sizes |= dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), 7)
    return matplotlib.rc_context(
        {
            **sns.axes_style("ticks"),
            **sns.plotting_context("paper"),
            **sizes,
            "font.family": "DejaVu Sans",  # it comes with matplotlib, so all machines agree
            "legend.frameon": False,
            "legend.title_fontsize": 7,
            "pdf.fonttype": 42,
            "text.parse_math": False,  # a model's `$` stays text
        }
    )


def generation_axis(axes: Axes, left: float, right: float) -> None:
    """Make the x axis one of generations, with up to six ticks that count from the first."""
    axes.set(xlabel="Generation", xlim=(left, right))
    first, last = math.ceil(left), math.floor(right)
    axes.xaxis.set_major_locator(MultipleLocator(max(1, math.ceil((last - first) / 5)), first))


def basin_colours(uses: pd.DataFrame) -> dict[str, str]:
    """Colour the basins that ever took the largest share, with successes counting extra.

    A basin that never succeeds stays grey, unless it is at some time a common one.
    """
    models = ["lineage", "generation"]
    total = uses.groupby(models).attempts.transform("sum")
    shares = uses.assign(tried=uses.attempts / total, won=uses.successes / total)
    shares = shares.groupby(["basin", *models])[["tried", "won"]].sum()
    most = shares.assign(weight=shares.tried + 10 * shares.won).groupby("basin").max()
    weight = most.weight[(most.won > 0) | (most.tried >= COMMON_BASIN)]
    largest = weight.drop(OTHER, errors="ignore").nlargest(len(_COLOURS)).index
    return colours_for(largest) | {OTHER: GREY}


class Canvas:
    """One figure as it is drawn: panels that fit its width, and the numbers that they show."""

    def __init__(self, width: float, subtitle: str = "", shows_published: bool = False) -> None:
        self.width, self._subtitle, self.shows_published = width, subtitle, shows_published
        self.figure = Figure((width, 1.5), layout="constrained")
        self._numbers: list[tuple[Any, ...]] = []
        self._left_out: list[str] = []

    def fitting(self, inches: float) -> int:
        """Count how many things of that width fit side by side."""
        return max(1, int(self.width / inches))

    def fitting_names(self, names: Iterable[str]) -> int:
        """Count how many panels fit side by side, if each has one of these names as its title."""
        return self.fitting(max(1.4, max(map(len, names)) / _LETTERS_AN_INCH))

    def leave_out(self, reason: str, titles: Iterable[str]) -> None:
        """Say under the figure which panels are not drawn, and why."""
        if named := "; ".join(dict.fromkeys(" ".join(title.split()) for title in titles)):
            self._left_out.append(f"Not drawn, because {reason}: {named}.")

    def worth_drawing(self, values: Mapping[str, pd.Series]) -> list[str]:
        """Choose among panels by their titles. One of zeros alone is left out, unless all are."""
        measured = [title for title, numbers in values.items() if numbers.notna().any()]
        shown = [title for title in measured if values[title].dropna().any()] or measured
        self.leave_out("every value is 0", (title for title in measured if title not in shown))
        return shown

    def panels(self, count: int, across: int, height: float = 1.7) -> list[Axes]:
        """Lay out panels row by row, with fewer across where the canvas is narrow."""
        rows = math.ceil(count / min(across, self.fitting(1.4)))
        grid = list(self.grid(rows, math.ceil(count / rows), height).flat)
        for axes in grid[count:]:
            axes.remove()
        if count == 1 and self.fitting(1.4) > 3:  # a lone panel would be long and flat
            grid[0].set_box_aspect(0.5)
        return grid[:count]

    def grid(self, rows: int, across: int, height: float, share: bool = False) -> Any:
        self.figure.set_figheight(0.3 + height * rows)
        return self.figure.subplots(rows, across, squeeze=False, sharex=share, sharey=share)

    def pairs(self, lineages: Sequence[str]) -> list[tuple[Axes, Axes]]:
        """Lay out two panels for each lineage: stacked if all fit across, or else side by side."""
        is_across = 1 < (count := len(lineages)) <= self.fitting_names(lineages)
        grid = self.grid(2, count, 1.6).T if is_across else self.grid(count, 2, 1.4)
        return [(one, other) for one, other in grid]

    def record(
        self,
        axes: Axes,
        series: str,
        x: Numbers,
        y: Numbers,
        low: Numbers = _NONE,
        high: Numbers = _NONE,
        share: Numbers = _NONE,
    ) -> None:
        """Keep what a panel shows, for the CSV file."""
        points = zip(x, y, low, high, share, strict=False)
        self._numbers += [(axes, series, *point) for point in points]

    def show_only(self, text: str) -> None:
        """Put a sentence in place of the figure."""
        wrapped = textwrap.fill(text, int(self.width * _LETTERS_AN_INCH))
        self.figure.set_figheight(0.2 + _LINE_HEIGHT * len(wrapped.splitlines()))
        self.figure.text(0.5, 0.5, wrapped, ha="center", va="center")

    def finish(self, title: str, handles: Sequence[Artist] = (), note: str = "") -> None:
        """Add the title and the legend. The figure grows, so that the panels keep their size."""
        letters = int(self.width * _LETTERS_AN_INCH)
        title = "\n".join(textwrap.fill(it, letters) for it in (title, self._subtitle) if it)
        note = "\n".join(textwrap.fill(it, letters) for it in (*self._left_out, note) if it)
        lines = len(f"{title}\n{note}".splitlines())
        self.figure.suptitle(title, size=9)
        if handles:
            longest = max(len(str(handle.get_label())) for handle in handles)
            across = min(len(handles), self.fitting(0.5 + longest / 19))
            self.figure.legend(
                handles=handles, loc="outside lower center", ncols=across, title=note or None
            )
            lines += math.ceil(len(handles) / across)
        self.figure.set_figheight(self.figure.get_figheight() + _LINE_HEIGHT * lines)
        sns.despine(self.figure)

    def fix_layout(self) -> None:
        """Give the panels their final size, so that text can be fitted into them."""
        self.figure.draw_without_rendering()
        self.figure.set_layout_engine("none")

    def _rows(self) -> list[dict[str, Any]]:
        found = []
        for axes, *values in self._numbers:
            panel = " ".join((axes.get_label() or axes.get_title()).split())
            cells = (axes.get_gid() or "measured", panel, *map(_plain, values))
            found.append(dict(zip(COLUMNS, cells, strict=True)))
        return [row for row in found if row["y"] is not None]

    def save(self, stem: Path) -> list[Path]:
        *pictures, table = (stem.with_suffix(suffix) for suffix in SUFFIXES)
        for path in pictures:
            with replacing(path) as draft:
                self.figure.savefig(draft, dpi=300, metadata={"CreationDate": None})
            self.figure.set_layout_engine("none")  # the layout is slow, so it is done once
        write_table(table, self._rows(), COLUMNS)
        return [*pictures, table]


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and math.isnan(value) else value
