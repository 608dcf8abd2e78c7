"""Tell the files of an earlier `winnow figures` from a user's own."""

from pathlib import Path

from winnow.results.figures.canvas import COLUMNS, SUFFIXES
from winnow.util.outputs import has_header, require_replaceable


def require_free(stem: Path) -> None:
    """Raise an error if saving a figure at `stem` would replace a file that winnow did not draw."""
    for suffix in SUFFIXES:
        require_replaceable(stem.with_suffix(suffix), "figures", _is_drawn)


def _is_drawn(path: Path) -> bool:
    """A picture is winnow's if Matplotlib made it, and the table of its numbers lies beside it."""
    has_numbers = has_header(path.with_suffix(".csv"), COLUMNS)
    return has_numbers and (path.suffix == ".csv" or b"Matplotlib" in path.read_bytes())
