"""The Parquet files of a seed's pack: episodes, training rows, and all other records.

Every row says whose it is, by `lineage` and `generation`. `file` is its name in a study's runs.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from winnow.errors import WinnowError
from winnow.records import Episode, TrainingRow
from winnow.study.reference.manifest import CURE, Manifest, PackedGeneration
from winnow.util.files import content_hash

EPISODES, TRAINING_ROWS, RECORDS = "episodes.parquet", "training_rows.parquet", "records.parquet"
Row = dict[str, Any]


def write_parquet(path: Path, rows: Sequence[Row]) -> None:
    # Large pages without dictionaries let zstd find what repeats from generation to generation.
    pq.write_table(
        pa.Table.from_pylist(rows),
        path,
        compression="zstd",
        compression_level=15,
        use_dictionary=False,
        data_page_size=64 << 20,
    )


def episode_row(episode: Episode, lineage: str, file: str) -> Row:
    """Give each field a column. Parquet has no empty struct, so no metrics are stored as null."""
    fields = episode.model_dump()
    return {"lineage": lineage, "file": file, **fields, "metrics": episode.metrics or None}


def training_rows(
    rows: Iterable[TrainingRow], exported: Iterable[TrainingRow], of: PackedGeneration
) -> Iterator[Row]:
    """Name each row by its episode and message. One that no export holds is stored `whole`.

    Those are the rehearsal rows, and any that a user's own rule has rewritten.
    """
    by_place = _by_place(exported)
    for row in rows:
        message, chosen = len(row.messages) - 1, {"weight": row.weight, "reason": row.reason}
        original = by_place.get((row.source, message))
        is_exported = original is not None and original.model_copy(update=chosen) == row
        yield {
            "lineage": of.owner,
            "generation": of.generation,
            "source": row.source,
            "message": message,
            **chosen,
            "whole": None if is_exported else row.model_dump_json(),
        }


def _by_place(rows: Iterable[TrainingRow]) -> dict[tuple[str, int], TrainingRow]:
    return {(row.source, len(row.messages) - 1): row for row in rows}


class Pack:
    """Reads one seed's pack, after checking that its files are those that were packed."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        for name, expected in manifest.files.items():
            if not (folder / name).is_file() or content_hash(folder / name) != expected:
                raise WinnowError(f"{folder / name} is missing, or not as it was packed. {CURE}")
        self._tables = {name: pq.read_table(folder / name) for name in manifest.files}

    def episodes(self, of: PackedGeneration, file: str) -> list[Episode]:
        rows = self._rows(EPISODES, of, pc.field("file") == file)
        for row in rows:
            metrics = row["metrics"] or {}
            row["metrics"] = {name: value for name, value in metrics.items() if value is not None}
        return [Episode.model_validate(row) for row in rows]

    def records(self, of: PackedGeneration) -> dict[str, str]:
        """The text of a generation's other files, by their names."""
        return {row["file"]: row["text"] for row in self._rows(RECORDS, of)}

    def training_set(
        self, of: PackedGeneration, exported: Iterable[TrainingRow]
    ) -> list[TrainingRow]:
        """The rows that trained a generation's adapter, given the exports of those before it."""
        by_place = _by_place(exported)
        return [
            TrainingRow.model_validate_json(row["whole"])
            if row["whole"]
            else by_place[row["source"], row["message"]].model_copy(
                update={"weight": row["weight"], "reason": row["reason"]}
            )
            for row in self._rows(TRAINING_ROWS, of)
        ]

    def _rows(self, name: str, of: PackedGeneration, also: Any = True) -> list[Row]:
        if name not in self._tables:  # a file that would have no rows is not written
            return []
        own = (pc.field("lineage") == of.owner) & (pc.field("generation") == of.generation)
        return list(self._tables[name].filter(own & also).to_pylist())
