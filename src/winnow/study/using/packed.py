"""Find the episodes of a reference study, straight from its packs."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

from winnow.diagnosis.summaries.summary import summarise
from winnow.records.rollout import Verification
from winnow.results.tables.io import Tables
from winnow.study.reference.manifest import TABLES, PackedGeneration, pack_folder, read_manifests
from winnow.study.reference.parquet import Pack
from winnow.study.stage_files import GenerationFolder
from winnow.study.using.episodes import FILES, Filter, Found, Worlds
from winnow.study.using.stored import matching


class PackedStudy:
    def __init__(self, reference: Path) -> None:
        self.results = reference
        self._manifests = {manifest.seed: manifest for manifest in read_manifests(reference)}

    def generations(
        self, seeds: Sequence[int], lineages: Sequence[str], numbers: Sequence[int]
    ) -> list[GenerationFolder]:
        every = [
            GenerationFolder(seed, it.lineage, it.generation, pack_folder(self.results, seed))
            for seed, manifest in self._manifests.items()
            for it in manifest.generations
        ]
        return matching(self.results, every, seeds, lineages, numbers)

    def episodes(
        self,
        generations: Sequence[GenerationFolder],
        worlds: Sequence[Worlds],
        wanted: Filter,
        once: bool,
    ) -> Iterator[Found]:
        """Yield what `find_episodes` would have found in the study's runs."""
        for seed, own in groupby(generations, lambda at: at.seed):
            manifest, seen = self._manifests[seed], set[tuple[str, int]]()
            pack = Pack(pack_folder(self.results, seed), manifest)
            for at in own:
                packed = manifest.history(at.lineage, at.generation)[-1]
                if not (once and (packed.owner, packed.generation) in seen):
                    seen.add((packed.owner, packed.generation))
                    yield from filter(wanted.matches, self._found(pack, packed, at, worlds))

    def _found(
        self, pack: Pack, packed: PackedGeneration, at: GenerationFolder, worlds: Sequence[Worlds]
    ) -> Iterator[Found]:
        verification = Verification.model_validate_json(pack.records(packed)["verification.json"])
        for kind in worlds:
            for stored in pack.episodes(packed, FILES[kind]):
                episode = verification.applied_to(stored) if kind == "live" else stored
                key = (at.seed, at.lineage, at.generation, summarise(episode))
                yield Found(at, kind, episode, self._basins.get(key) if episode.counts else None)

    @cached_property
    def _basins(self) -> dict[tuple[int, str, int, str], str]:
        """The basin of each summary in each generation, once the study's tables have been built."""
        if not (self.results / TABLES).is_dir():
            return {}
        table = Tables(self.results).read("strategies", {"summary": str, "basin": str})
        return {
            (it.seed, it.lineage, it.generation, it.summary): it.basin for it in table.itertuples()
        }
