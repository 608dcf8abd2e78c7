"""The part of one or several studies' tables that a command was asked for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from winnow.results.tables.io import Tables
from winnow.results.tables.words import listed, words_for, world_kind
from winnow.util.choices import require_known


class Selection(Tables):
    """Studies read as one, cut to some lineages, seeds and generations.

    With several studies a lineage is called `study/lineage`, and a bare name picks it in each. A
    table that only some of the studies have gives the rows of those.
    """

    def __init__(
        self,
        folders: Sequence[Path],
        lineages: Sequence[str] = (),
        seeds: Sequence[int] = (),
        generations: Sequence[int] = (),
    ) -> None:
        super().__init__(folders[0])
        self._folders = dict(zip(_study_names(folders), folders, strict=True))
        self.studies = {name: Tables(folder) for name, folder in self._folders.items()}
        self.seeds, self.generations = list(seeds), list(generations)
        if len(folders) > 1:
            self.settings = _common([study.settings for study in self.studies.values()])
            self.start_note = _start_notes(self.studies)
        self.words = words_for(self.settings)
        first = "generations" if self.has_rows("generations") else "niches"
        keys = self._joined(first, {})
        require_known(self.path(first), "seed", seeds, sorted(set(keys.seed)))
        require_known(self.path(first), "generation", generations, sorted(set(keys.generation)))
        known = list(keys.lineage.unique())
        named = [full for name in lineages for full in _full_names(name, known)]
        require_known(self.path(first), "lineage", named, known)
        self.lineages = list(dict.fromkeys(named)) or known

    def apart(self) -> dict[str, "Selection"]:
        """Select the same from each study alone. One that has none of it is left out."""
        if len(self.studies) == 1:
            return dict.fromkeys(self.studies, self)
        found = {}
        for study, rows in self.read("generations", {}).groupby("study", sort=False):
            found[str(study)] = Selection(
                [self._folders[str(study)]],
                [name.rpartition("/")[2] for name in rows.lineage.unique()],
                [seed for seed in self.seeds if seed in set(rows.seed)],
                [number for number in self.generations if number in set(rows.generation)],
            )
        return found

    def has_rows(self, name: str) -> bool:
        return any(study.has_rows(name) for study in self.studies.values())

    def columns(self, name: str) -> list[str]:
        return list(dict.fromkeys(c for s in self._holding(name).values() for c in s.columns(name)))

    def numeric_columns(self, name: str) -> list[str]:
        each = (study.numeric_columns(name) for study in self._holding(name).values())
        return list(dict.fromkeys(column for columns in each for column in columns))

    def read(self, name: str, columns: dict[str, type]) -> pd.DataFrame:
        """Read the chosen rows, in the order of the chosen lineages, with a column `study`."""
        table = self._joined(name, columns)
        for column, chosen in (("seed", self.seeds), ("generation", self.generations)):
            if chosen and column in table:
                table = table[table[column].isin(chosen)]
        if "lineage" not in table:
            return table
        return pd.concat([table[table.lineage == lineage] for lineage in self.lineages])

    def _holding(self, name: str) -> dict[str, Tables]:
        """The studies that have a table. If none has, all, so that reading says what is wrong."""
        return {key: it for key, it in self.studies.items() if it.has_rows(name)} or self.studies

    def _joined(self, name: str, columns: dict[str, type]) -> pd.DataFrame:
        parts, anywhere = [], self.columns(name)
        for key, study in self._holding(name).items():
            elsewhere = set(anywhere) - set(study.columns(name))  # measured by other studies only
            own = {c: kind for c, kind in columns.items() if not (c in elsewhere and kind is float)}
            part = study.read(name, own).assign(study=key)
            if len(self.studies) > 1 and "lineage" in part:
                part["lineage"] = f"{key}/" + part.lineage
            parts.append(part)
        return pd.concat(parts, ignore_index=True)


def has_tables(folder: Path) -> bool:
    places = (folder, folder / "tables")
    return any(
        (it / f"{name}.csv").is_file() for it in places for name in ("generations", "niches")
    )


def study_name(folder: Path) -> str:
    whole = folder.resolve()
    return whole.parent.name if whole.name == "tables" else whole.name


def _study_names(folders: Sequence[Path]) -> list[str]:
    """Name each study after its folder, and number those whose name is taken."""
    names: list[str] = []
    for place, name in enumerate(map(study_name, folders), start=1):
        names.append(f"{name}-{place}" if name in names else name)
    return names


def _full_names(name: str, known: Sequence[str]) -> list[str]:
    return [full for full in known if name in (full, full.rpartition("/")[2])] or [name]


def _common(settings: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The sections of the settings that all studies share, and their kind of world if they do."""
    first = settings[0]
    shared = {key: it for key, it in first.items() if all(s.get(key) == it for s in settings)}
    kinds = {world_kind(own) for own in settings}
    return {"world": {"kind": kinds.pop()}} | shared if len(kinds) == 1 else shared


def _start_notes(studies: dict[str, Tables]) -> str:
    notes = {name: study.start_note for name, study in studies.items()}
    if len(distinct := dict.fromkeys(notes.values())) == 1:
        return next(iter(distinct))
    return " ".join(
        f"In {listed(name for name in notes if notes[name] == note)}, {note[0].lower()}{note[1:]}"
        for note in distinct
        if note
    )
