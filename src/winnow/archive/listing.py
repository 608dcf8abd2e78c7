"""Find a stored archive, and list it."""

from collections.abc import Sequence
from pathlib import Path

from winnow.archive.elites import Elite
from winnow.errors import WinnowError

_FILE = "archive.json"
_WIDTH = 60


def latest_archives(path: Path) -> list[Path]:
    """A file itself, or the last archive of each lineage under a folder."""
    if path.is_file():
        return [path]
    stored = (file for file in path.rglob(_FILE) if file.parent.name != "provenance")
    found = sorted(stored, key=lambda file: (len(file.parent.name), file))
    if not found:
        raise WinnowError(
            f"{path} holds no {_FILE}. Name a study that has run, such as results/quick, or one of "
            "its lineages or generations."
        )
    return sorted({file.parent.parent: file for file in found}.values())


def elite_table(elites: Sequence[Elite]) -> list[list[str]]:
    table = [["basin", "niche", "strategy", "score", "generation", "last reply"]]
    for elite in sorted(elites, key=lambda e: (e.basin, e.niche or "", -e.score)):
        reply = next(
            (message.content for row in elite.rows[-1:] for message in row.messages[-1:]), ""
        )
        cells = [
            elite.basin,
            elite.niche,
            elite.summary,
            f"{elite.score:g}",
            elite.generation,
            reply,
        ]
        table.append([_short("" if cell is None else str(cell)) for cell in cells])
    return table


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."
