"""The look that all figures share."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's colours, which people with the common kinds of colour blindness can tell apart.
# Their sky blue is left out: it looks like a pale first colour.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000"]
MARKERS = "osD^vP*"  # one more than the colours, so that a seventh lineage looks like no other
GREY = "#B0B0B0"
OTHER = "other"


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


def whole_generations(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def basin_colours(uses: pd.DataFrame) -> dict[str, str]:
    """Colours go to the basins that ever took the largest share, successes counting extra."""
    models = ["lineage", "generation"]
    shares = (uses.attempts + 10 * uses.successes) / uses.groupby(models).attempts.transform("sum")
    weight = (
        uses.assign(share=shares).groupby(["basin", *models]).share.sum().groupby("basin").max()
    )
    largest = weight.drop(OTHER, errors="ignore").nlargest(len(COLOURS)).index
    return dict(zip(largest, COLOURS, strict=False)) | {OTHER: GREY}
