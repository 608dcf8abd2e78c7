"""A study that has run, from which a benchmark takes its work."""

import sys
from pathlib import Path

from winnow.config.layers import read_study
from winnow.study.job import Job
from winnow.study.launch import plan_of
from winnow.study.lineages import LineageTree


class Finished:
    def __init__(self, config: Path) -> None:
        self._config, self.study = config, read_study([config]).study
        self.plan = plan_of(self.study)
        self.jobs = [planned.job for planned in self.plan.jobs]

    def job(self, rule: str, generation: int) -> Job:
        """A job of the first seed and lineage."""
        seed, lineage = self.study.seeds[0], next(iter(self.study.lineages))
        folder = LineageTree(self.study).folder(seed, lineage, generation)
        job = next(it for it in self.jobs if it.provenance == folder / f"provenance/{rule}.json")
        for file in job.input_files:
            if not file.exists():
                sys.exit(f"error: the work needs {file}. Run `winnow run --config {self._config}`.")
        return job
