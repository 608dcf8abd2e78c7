"""A study's folder of results, finished or not, and the choice of some of its generations."""

from collections.abc import Sequence
from pathlib import Path

from winnow.config.settings import Study
from winnow.errors import WinnowError
from winnow.study.lineages import LineageTree
from winnow.study.stage_files import GenerationFolder
from winnow.util.choices import require_known


class StoredStudy:
    def __init__(self, study: Study, results: Path) -> None:
        if not (results / "runs").is_dir():
            raise WinnowError(
                f"{results}/runs does not exist. Run the study with `winnow run`, or bring its "
                "files back with `winnow restore`."
            )
        self.study, self.results = study, results
        self.tree = LineageTree(study, results / "runs")

    def generations(
        self, seeds: Sequence[int] = (), lineages: Sequence[str] = (), numbers: Sequence[int] = ()
    ) -> list[GenerationFolder]:
        """The generations that match. An empty choice matches all. An unknown one is refused."""
        require_known(self.results, "seed", seeds, self.study.seeds)
        require_known(self.results, "lineage", lineages, list(self.study.lineages))
        require_known(self.results, "generation", numbers, range(1, self.study.generations + 1))
        return [
            it
            for it in self.tree.folders()
            if it.seed in (seeds or [it.seed])
            and it.lineage in (lineages or [it.lineage])
            and it.generation in (numbers or [it.generation])
        ]


def label(generation: GenerationFolder) -> str:
    return f"seed {generation.seed}, {generation.lineage}, generation {generation.generation}"
