"""`python -m winnow.results.tables.reference TABLES KEPT` adds a study's seeds to those kept."""

import csv
import sys
from pathlib import Path
from typing import Any

from winnow.config.settings import Study
from winnow.errors import WinnowError, explain
from winnow.records import read_record, write_record
from winnow.results.tables.io import About, Tables
from winnow.util.files import replacing


def add_seeds(tables: Path, kept: Path) -> list[int]:
    """A seed that is there already is replaced. Gives the seeds that are now kept."""
    about = read_record(tables / "study.json", About)
    _check_whole(tables, about)
    others = _other_seeds(kept, about) if any(kept.glob("*")) else []
    merged = {file.name: _rows(file, kept / file.name, others) for file in tables.glob("*.csv")}
    for name, rows in merged.items():
        with replacing(kept / name) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
    about.settings["seeds"] = sorted({*about.settings["seeds"], *others})
    write_record(kept / "study.json", about)
    return list(about.settings["seeds"])


def _check_whole(tables: Path, about: About) -> None:
    study, reader = about.settings, Tables(tables)
    models = len(study["seeds"]) * len(study["lineages"]) * study["generations"]
    if len(reader.read("generations", {})) != models:
        raise WinnowError(
            f"{tables}/generations.csv should have {models} rows. Run the study again."
        )


def _other_seeds(kept: Path, about: About) -> list[int]:
    name = about.settings["name"]
    before = read_record(file, About) if (file := kept / "study.json").exists() else None
    if before is None or before.settings["name"] != name:
        raise WinnowError(f"{kept} holds something else than `{name}`. Name a folder of its own.")
    others = [seed for seed in before.settings["seeds"] if seed not in about.settings["seeds"]]
    if others and (changed := _differences(before, about)):
        raise WinnowError(
            f"{kept} holds other seeds, with another `{changed[0]}`. Run with the settings in "
            "its study.json, or delete that folder to start afresh."
        )
    return others


def _differences(*both: About) -> list[str]:
    one, other = map(_as_run, both)
    return [key for key in one if one[key] != other[key]]


def _as_run(about: About) -> dict[str, Any]:
    """Two names for one commit are no difference, and one name for two commits is."""
    settings = Study(**about.settings).model_dump()
    for section in ("model", "embedder"):
        settings[section]["revision"] = None
    settings["labeler"]["revision"] = settings["labeler"]["revision"] or "main"
    commits = about.model_dump(include={"model_revision", "embedder_revision"})
    return settings | commits | {"seeds": None}


def _rows(new: Path, old: Path, seeds: list[int]) -> list[list[str]]:
    rows = _read(new)
    if not seeds:
        return rows
    before, names = _read(old), set(map(str, seeds))
    if before[:1] != rows[:1]:
        raise WinnowError(f"{old} has other columns than {new}. Take it back from git.")
    if not rows or rows[0][:1] != ["seed"]:
        return rows
    body = [row for row in before[1:] if row and row[0] in names] + rows[1:]
    return [rows[0], *sorted(body, key=lambda row: int(row[0]))]


def _read(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return list(csv.reader(file))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        print(f"{sys.argv[2]} holds seeds {add_seeds(Path(sys.argv[1]), Path(sys.argv[2]))}.")
    except (WinnowError, OSError) as error:
        sys.exit(f"error: {explain(error)}")
