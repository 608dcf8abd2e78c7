"""Put names beside the points of a panel, clear of each other and of their lines."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox

_GAPS = (1.5, 5, 10, 16, 24)  # points between a disc and its name
_DIRECTIONS = [(math.cos(turn), math.sin(turn)) for turn in np.linspace(0, math.tau, 17)[:-1]]
_COST_OF_COVERING = 0.6  # for a square point of a disc, in points of distance
_MOST_COVERED = 12  # square points of the discs, under one name
_COST_OF_CROSSING = 3  # for each sixteenth of a line that lies on another disc


class Disc(NamedTuple):
    x: float
    y: float
    radius: float  # in points


class Label(NamedTuple):
    text: str
    colour: str
    disc: Disc


def place_labels(axes: Axes, labels: Sequence[Label], discs: Sequence[Disc]) -> None:
    """Give each label, in turn, the nearest free place. One that finds none is left out.

    The panel must have its final size and limits.
    """
    point = axes.figure.dpi / 72  # in pixels
    panel = axes.get_window_extent().padded(-point)
    centres = np.array([_centre(axes, disc) for disc in discs])
    radii = np.array([disc.radius * point for disc in discs])
    covered = [_box(it, np.full(2, radius)) for it, radius in zip(centres, radii, strict=True)]
    # The named discs' centres, and later some points along each line from a disc to its name.
    kept_clear = np.array([_centre(axes, label.disc) for label in labels])
    names: list[Bbox] = []
    for label in labels:
        wrapped = textwrap.fill(label.text, 19, max_lines=3, placeholder=" …")
        text = axes.text(0, 0, wrapped, c=label.colour, size=6, ha="center", va="center")
        text.set(
            in_layout=False, linespacing=1, path_effects=[withStroke(linewidth=1.2, foreground="w")]
        )
        half = np.array(text.get_window_extent().size) / 2 + 0.8 * point
        choices = []
        for gap, box, line in _places(_centre(axes, label.disc), label.disc.radius, half, point):
            if panel.count_contains(box.corners()) < 4 or box.count_overlaps(names):
                continue
            if any(name.count_contains(line) for name in names) or box.count_contains(kept_clear):
                continue
            hidden = sum(_shared_area(box, disc) for disc in covered) / point**2
            if hidden > _MOST_COVERED:
                continue
            crossed = (np.linalg.norm(line[1:, None] - centres, axis=2) < radii).any(axis=1).sum()
            cost = gap + _COST_OF_COVERING * hidden + _COST_OF_CROSSING * crossed
            choices.append((cost, gap, box, line))
        if not choices:
            text.remove()
            continue
        _, gap, box, line = min(choices, key=lambda choice: choice[0])
        to_data = axes.transData.inverted().transform
        text.set_position(tuple(to_data(box.get_points().mean(axis=0))))
        names.append(box)
        if gap > _GAPS[0]:
            axes.plot(*to_data(line[[0, -1]]).T, c=label.colour, lw=0.4, scalex=False, scaley=False)
            kept_clear = np.vstack([kept_clear, line])


def _places(
    centre: np.ndarray, radius: float, half: np.ndarray, point: float
) -> Iterator[tuple[float, Bbox, np.ndarray]]:
    """Give the places round a disc: the gap, the name's box, and the line that leads to it."""
    for gap in _GAPS:
        for direction in map(np.array, _DIRECTIONS):
            start, end = (centre + direction * far * point for far in (radius, radius + gap))
            middle = end + half * direction / abs(direction).max()
            yield gap, _box(middle, half), np.linspace(start, end, 16)


def _centre(axes: Axes, disc: Disc) -> np.ndarray:
    return axes.transData.transform((disc.x, disc.y))


def _box(middle: np.ndarray, half: np.ndarray) -> Bbox:
    return Bbox([middle - half, middle + half])


def _shared_area(one: Bbox, other: Bbox) -> float:
    (low, high), (other_low, other_high) = one.get_points().tolist(), other.get_points().tolist()
    sides = (min(high[i], other_high[i]) - max(low[i], other_low[i]) for i in (0, 1))
    return math.prod(max(0.0, side) for side in sides)
