"""Add a study's seeds to reference tables that have no packs, as a study of objectives has."""

from pathlib import Path
from typing import Any

import pandas as pd

from winnow.config.settings import Study
from winnow.errors import WinnowError
from winnow.records import read_record, write_record
from winnow.results.tables.io import StudyInfo, Tables, read_cells
from winnow.util.files import replacing
from winnow.util.hub import usual_revision


def add_seeds(tables: Path, kept: Path) -> list[int]:
    """Add a study's seeds to the kept tables, replacing any that are there. List all now kept.

    Seeds may have run different lineages, as long as a name stands for the same one in all.
    """
    about = read_record(tables / "study.json", StudyInfo)
    _check_whole(tables, about)
    others = _other_seeds(kept, about) if any(kept.glob("*")) else []
    if others:
        _require_no_lineage_lost(kept, about)
        before = read_record(kept / "study.json", StudyInfo).settings["lineages"]
        about.settings["lineages"] = before | about.settings["lineages"]
    merged = {file.name: _merged(file, kept / file.name, others) for file in tables.glob("*.csv")}
    for name, rows in merged.items():
        with replacing(kept / name) as draft:
            rows.to_csv(draft, index=False, lineterminator="\n")
    about.settings["seeds"] = sorted({*about.settings["seeds"], *others})
    write_record(kept / "study.json", about)
    return list(about.settings["seeds"])


def _check_whole(tables: Path, about: StudyInfo) -> None:
    study = about.settings
    models = len(study["seeds"]) * len(study["lineages"]) * study["generations"]
    if len(Tables(tables).read("generations", {})) != models:
        raise WinnowError(
            f"{tables}/generations.csv should have {models} rows. Run the study again."
        )


def _require_no_lineage_lost(kept: Path, about: StudyInfo) -> None:
    study, models = about.settings, Tables(kept).read("generations", {})
    lost = models[models.seed.isin(study["seeds"]) & ~models.lineage.isin(study["lineages"])]
    if len(lost):
        raise WinnowError(
            f"Seed {lost.seed.iloc[0]} in {kept} has the lineage `{lost.lineage.iloc[0]}`, which "
            "this run lacks. Run that seed with all its lineages, and add it again."
        )


def _other_seeds(kept: Path, about: StudyInfo) -> list[int]:
    name = about.settings["name"]
    before = read_record(file, StudyInfo) if (file := kept / "study.json").exists() else None
    if before is None or before.settings["name"] != name:
        raise WinnowError(f"{kept} holds something else than `{name}`. Name a folder of its own.")
    others = [seed for seed in before.settings["seeds"] if seed not in about.settings["seeds"]]
    searches = any(Study(**it.settings).archives for it in (before, about))
    old, new = _as_run(before, searches), _as_run(about, searches)
    shared = old["lineages"].keys() & new["lineages"].keys()
    for settings in (old, new):
        settings["lineages"] = {name: settings["lineages"][name] for name in shared}
    if others and (changed := [key for key in old if old[key] != new[key]]):
        raise WinnowError(
            f"{kept} holds other seeds, with another `{changed[0]}`. Run with the settings in "
            "its study.json, or delete that folder to start afresh."
        )
    return others


def _as_run(about: StudyInfo, searches: bool) -> dict[str, Any]:
    """The settings but for the seeds, with each model's commit in place of its revision's name."""
    settings = (study := Study(**about.settings)).model_dump()
    for section in ("model", "embedder"):
        settings[section]["revision"] = None
    settings["labeler"]["revision"] = study.labeler.revision or usual_revision(study.labeler.name)
    if not searches:
        settings["labeler"] = None
    elif study.labeler.kind == "parse_tree":
        settings["labeler"]["name"] = None
    commits = about.model_dump(include={"model_revision", "embedder_revision"})
    return settings | commits | {"seeds": None}


def _merged(new: Path, old: Path, seeds: list[int]) -> pd.DataFrame:
    """The new table's rows and the old one's for `seeds`, as text, in order of seed."""
    rows = read_cells(new)
    if not seeds:
        return rows
    if list(before := read_cells(old)) != list(rows):
        raise WinnowError(f"{old} has other columns than {new}. Take it back from git.")
    if "seed" not in rows:
        return rows
    both = pd.concat([before[before.seed.isin(map(str, seeds))], rows])
    return both.sort_values("seed", key=pd.to_numeric, kind="stable")
