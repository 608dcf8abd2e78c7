"""`winnow archive`: search a world for an archive, and list the stored ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from winnow.cli.options import Assignments, Configs, Cores
from winnow.cli.study import run_snakemake, study_of
from winnow.errors import WinnowError, strip_control_chars
from winnow.records import read_record
from winnow.records.archive import Archive, Elite
from winnow.util.text import aligned

_FILE = "archive.json"
_WIDTH = 60
app = typer.Typer(no_args_is_help=True, help="Build or list an archive of diverse solutions.")


@app.command()
def build(config: Configs = None, assignments: Assignments = None, cores: Cores = None) -> None:
    """Run only EliteReplay's search for diverse solutions, after any warm start that it needs."""
    study = study_of(config, assignments)
    if study.world.kind in ("disk", "math", "tasks"):
        raise WinnowError(
            f"The world `{study.world.kind}` gives no features, so it cannot be searched. "
            "Set world.kind to sql, or to a class of yours with `features`; see docs/own-task.md."
        )
    files = [
        Path("results", study.name, "runs", f"seed_{seed}", f"{kind}_archive.json")
        for seed in study.seeds
        for kind in ("searched", "sampled")[: 1 + study.search.control]
    ]
    run_snakemake(study, cores or "all", "--", *files)
    _print(files, elites=False)


@app.command()
def show(
    path: Annotated[
        Path,
        typer.Argument(
            help="An archive file, or the folder of a study, a lineage or a generation."
        ),
    ] = Path("results/quick"),
) -> None:
    """List the episodes in an archive. For a lineage, it lists the latest archive."""
    _print(latest_archives(path), elites=True)


def _print(files: list[Path], elites: bool) -> None:
    lines = []
    for file in files:
        archive = read_record(file, Archive)
        listed = aligned(elite_table(archive.elites)) if elites and archive.elites else []
        lines += [f"{file}: {account(archive)}", *listed, ""]
    print(strip_control_chars("\n".join(lines).rstrip()))


def latest_archives(path: Path) -> list[Path]:
    """A file itself, or the searches under a folder and the last archive of each lineage."""
    if path.is_file():
        return [path]
    stored = (file for file in path.rglob(_FILE) if file.parent.name != "provenance")
    found = sorted(stored, key=lambda file: (len(file.parent.name), file))
    searches = sorted(path.rglob(f"s*ed_{_FILE}"))
    if not (found or searches):
        raise WinnowError(
            f"{path} holds no {_FILE}. Name a study that has run, such as results/quick, or one of "
            "its lineages or generations."
        )
    return searches + sorted({file.parent.parent: file for file in found}.values())


def account(archive: Archive) -> str:
    elites, basins = len(archive.elites), len({elite.basin for elite in archive.elites})
    if not (search := archive.search):
        counts = f"{elites} elite{'s' * (elites != 1)} in {basins} basin{'s' * (basins != 1)}"
        return f"{counts}, up to generation {archive.generation}"
    seeds, last = search.growth[0], search.growth[-1]
    text = (
        f"{last.cells} cells on {last.questions} tasks, from {last.attempts} attempts. The "
        f"solutions that it started from filled {seeds.cells}. Counted as structures, which ignore "
        f"the labels, it has {last.structures} and started with {seeds.structures}."
    )
    agreement = f" Of {search.checked} labels that the world checked, {search.agreed} fit."
    return text + agreement * bool(search.checked)


def elite_table(elites: Sequence[Elite]) -> list[list[str]]:
    searched = any(elite.question for elite in elites)
    names = ("label", "task", "features") if searched else ("basin", "niche", "strategy")
    table = [[*names, "score", "generation", "last reply"]]
    for elite in sorted(elites, key=lambda e: (e.question or "", e.basin, e.niche or "", -e.score)):
        reply = next(
            (message.content for row in elite.rows[-1:] for message in row.messages[-1:]), ""
        )
        cells = [
            elite.basin,
            elite.question or elite.niche,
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
