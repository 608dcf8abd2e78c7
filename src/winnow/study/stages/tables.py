"""Gather a study's generations into its tables."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from winnow.records import Episode, read_record, read_records, write_record
from winnow.records.archive import Archive
from winnow.records.diagnosis import Diversity
from winnow.records.episode import R
from winnow.records.evaluation import Evaluation, HumanEval, Offline
from winnow.records.rollout import Fleet, Replays, Timing, Verification
from winnow.records.training import Steps, Training
from winnow.results.tables.generations import (
    GenerationFiles,
    basin_rows,
    buffer_rows,
    generation_row,
    niche_rows,
    strategy_rows,
)
from winnow.results.tables.io import StudyInfo, write_table
from winnow.results.tables.paper import paper_rows
from winnow.results.tables.summary import summary
from winnow.retention.select import Retained
from winnow.rollout.evaluation.scores import rescored
from winnow.study.job import Job
from winnow.study.reruns.provenance import packages
from winnow.util.files import replacing


def run(job: Job) -> None:
    generations = list(_generations(job))
    rows = [
        generation_row(generation) | measures
        for generation, measures in zip(generations, paper_rows(generations), strict=True)
    ]
    blank = dict.fromkeys(rows[0])  # generation 1 has every column
    write_table(job.output("generations"), [blank | row for row in rows])
    write_table(job.output("niches"), [row for g in generations for row in niche_rows(g)])
    write_table(job.output("points"), [row for g in generations for row in strategy_rows(g)])
    write_table(job.output("buffer"), [row for g in generations for row in buffer_rows(g)])
    ends = [g for g in generations if g.key["generation"] == job.settings.study.generations]
    write_table(job.output("basins"), [row for g in ends for row in basin_rows(g)])
    about = StudyInfo(
        settings=job.params["study"],
        model_revision=job.pin("model").revision,
        embedder_revision=job.pin("embedder").revision,
        packages=packages(),
    )
    write_record(job.output("study"), about)
    with replacing(job.output("summary")) as draft:
        draft.write_text(summary(rows, str(draft.parent), about.start_note), encoding="utf-8")


def _generations(job: Job) -> Iterator[GenerationFiles]:
    files = {name: job.by_folder(name) for name in job.inputs}

    def read(name: str, kind: type[R]) -> R:
        return read_record(files[name][folder], kind)

    def read_if_made(name: str, kind: type[R]) -> R | None:
        return read(name, kind) if folder in files[name] else None

    @cache  # lineages share folders
    def evaluation_in(folder: Path) -> Evaluation:
        """Take the intervals from the episodes, whichever release stored the scores."""
        episodes = read_records(files["evaluation_episodes"][folder], Episode)
        return rescored(read_record(files["evaluation"][folder], Evaluation), episodes)

    replays = None  # in the worlds that the generation before left
    for seed, lineage, generation, folder in job.settings.folders:
        steps = read_if_made("steps", Steps)
        yield GenerationFiles(
            key={"seed": seed, "lineage": lineage, "generation": generation},
            retained=read_if_made("retained", Retained),
            replays=replays if generation > 1 else None,
            training=steps.training if steps else read_if_made("training", Training),
            fleet=read("fleet", Fleet),
            verification=read("verification", Verification),
            evaluation=evaluation_in(folder),
            diversity=read("diversity", Diversity),
            archive=read("archive", Archive),
            folder=folder,
            timing=read("timing", Timing),
            offline=read_if_made("offline", Offline),
            humaneval=read_if_made("humaneval", HumanEval),
        )
        replays = read("replays", Replays)
