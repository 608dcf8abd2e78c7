"""A study that has run, from which a benchmark takes its work."""

import sys
from pathlib import Path

from winnow.config.layers import read_study
from winnow.config.settings import Study
from winnow.study import Job, Plan


class Finished:
    def __init__(self, config: Path) -> None:
        self._config, self.plan = config, Plan(read_study([config], [])[0])
        self.study = Study(**self.plan.settings)

    def job(self, stage: str, generation: int) -> Job:
        """Of the first seed and lineage."""
        at = {"seed": str(self.study.seeds[0]), "lineage": next(iter(self.study.lineages))}
        job = self.plan.job(stage, at | {"generation": str(generation)})
        for file in job.input_files:
            if not Path(file).exists():
                sys.exit(f"error: the work needs {file}. Run `winnow run --config {self._config}`.")
        return job
