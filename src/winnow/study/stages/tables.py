"""Gather a study's generations into its tables."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from winnow.records import Episode, iter_records, read_record, read_records, write_record
from winnow.records.archive import Archive
from winnow.records.diagnosis import Diversity
from winnow.records.episode import R
from winnow.records.evaluation import Evaluation, HumanEval, Offline
from winnow.records.failures import Failures
from winnow.records.rollout import Fleet, Replays, Timing, Verification
from winnow.records.training import Steps, Training
from winnow.results.tables.failures import (
    COLUMNS,
    GenerationFailures,
    failure_columns,
    failure_rows,
)
from winnow.results.tables.generations import (
    GenerationFiles,
    Row,
    basin_rows,
    buffer_rows,
    generation_row,
    niche_rows,
    strategy_rows,
)
from winnow.results.tables.io import StudyInfo, Tables, write_table
from winnow.results.tables.paper import paper_rows
from winnow.results.tables.summary import summary
from winnow.retention.select import Retained
from winnow.rollout.evaluation.scores import rescored
from winnow.study.job import Job
from winnow.study.recipes import Recipes
from winnow.study.reruns.provenance import packages
from winnow.util.files import replacing


def run(job: Job) -> None:
    generations, failures = list(_generations(job)), list(_failures(job))
    rows = [
        generation_row(generation) | failure_columns(own) | measures | _swept(job, generation)
        for generation, own, measures in zip(
            generations, failures, paper_rows(generations), strict=True
        )
    ]
    blank = {column: None for row in rows for column in row}  # not all rows have every measure
    write_table(job.output("generations"), [blank | row for row in rows])
    write_table(job.output("niches"), [row for g in generations for row in niche_rows(g)])
    write_table(job.output("points"), [row for g in generations for row in strategy_rows(g)])
    write_table(job.output("buffer"), [row for g in generations for row in buffer_rows(g)])
    write_table(job.output("failures"), [row for g in failures for row in failure_rows(g)], COLUMNS)
    ends = [g for g in generations if g.key["generation"] == job.settings.study.generations]
    write_table(job.output("basins"), [row for g in ends for row in basin_rows(g)])
    about = StudyInfo(
        settings=job.params["study"],
        model_revision=job.pin("model").revision,
        embedder_revision=job.pin("embedder").revision,
        packages=packages(),
    )
    write_record(job.output("study"), about)
    tables = Tables(job.output("generations").parent)
    with replacing(job.output("summary")) as draft:
        draft.write_text(summary(rows, str(draft.parent), tables, failures), encoding="utf-8")


def _swept(job: Job, generation: GenerationFiles) -> Row:
    """A column for each swept setting. It is text, since a table's numbers are rounded."""
    swept = job.settings.study.lineages[generation.key["lineage"]].swept
    values = swept.values if swept else {}
    return {name: it if isinstance(it, str) else json.dumps(it) for name, it in values.items()}


def _failures(job: Job) -> Iterator[GenerationFailures]:
    @cache  # lineages share folders
    def counted(file: Path, verification: Path | None = None) -> Failures:
        episodes = iter_records(file, Episode)
        if verification:
            episodes = map(read_record(verification, Verification).applied_to, episodes)
        return Failures.of(episodes)

    for it in job.settings.folders:
        files = job.inputs_of(it)
        yield GenerationFailures(
            key={"seed": it.seed, "lineage": it.lineage, "generation": it.generation},
            unseen=counted(files["evaluation_episodes"]),
            live=counted(files["episodes"], files["verification"]),
        )


def _generations(job: Job) -> Iterator[GenerationFiles]:
    def read(name: str, kind: type[R]) -> R:
        return read_record(files[name], kind)

    def read_if_made(name: str, kind: type[R]) -> R | None:
        return read(name, kind) if name in files else None

    @cache  # lineages share folders
    def scored(evaluation: Path, episodes: Path, k: int) -> Evaluation:
        """Score the episodes with today's k and intervals, whatever the stored scores had."""
        stored = read_record(evaluation, Evaluation).model_copy(update={"k": k})
        return rescored(stored, read_records(episodes, Episode))

    replays = None  # in the worlds that the generation before left
    recipes = Recipes(job.settings.study)
    for it in job.settings.folders:
        seed, lineage, generation, files = it.seed, it.lineage, it.generation, job.inputs_of(it)
        settings = recipes.settings(lineage, generation)
        steps = read_if_made("steps", Steps)
        yield GenerationFiles(
            key={"seed": seed, "lineage": lineage, "generation": generation},
            retained=read_if_made("retained", Retained),
            replays=replays if generation > 1 else None,
            training=steps.training if steps else read_if_made("training", Training),
            fleet=read("fleet", Fleet),
            verification=read("verification", Verification),
            evaluation=scored(
                files["evaluation"], files["evaluation_episodes"], settings.evaluation.k
            ),
            diversity=read("diversity", Diversity),
            archive=read("archive", Archive),
            folder=it.folder,
            timing=read("timing", Timing),
            offline=read_if_made("offline", Offline),
            humaneval=read_if_made("humaneval", HumanEval),
        )
        replays = read("replays", Replays)
