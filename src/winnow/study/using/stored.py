"""A study's folder of results, finished or not, and the choice of some of its generations."""

from collections.abc import Sequence
from pathlib import Path

from winnow.config.settings import Study
from winnow.errors import WinnowError
from winnow.study.lineages import LineageTree
from winnow.study.reference.manifest import is_packed
from winnow.study.stage_files import GenerationFolder
from winnow.util.choices import require_known


class StoredStudy:
    def __init__(self, study: Study, results: Path) -> None:
        if has_only_packs(results):
            raise WinnowError(
                f"{results} is a packed study, which holds episodes and no weights. "
                "`winnow retrain` trains any of its adapters again."
            )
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
        return matching(self.results, list(self.tree.folders()), seeds, lineages, numbers)


def has_only_packs(results: Path) -> bool:
    return is_packed(results) and not (results / "runs").is_dir()


def matching(
    results: Path,
    every: Sequence[GenerationFolder],
    seeds: Sequence[int],
    lineages: Sequence[str],
    numbers: Sequence[int],
) -> list[GenerationFolder]:
    """The generations that match. An empty choice matches all. An unknown one is refused."""
    chosen = list(every)
    for kind, asked in (("seed", seeds), ("lineage", lineages), ("generation", numbers)):
        require_known(results, kind, asked, list(dict.fromkeys(getattr(it, kind) for it in every)))
        chosen = [it for it in chosen if not asked or getattr(it, kind) in asked]
    return chosen


def label(generation: GenerationFolder) -> str:
    return f"seed {generation.seed}, {generation.lineage}, generation {generation.generation}"
