"""Gather a study's generations into its tables."""

from collections.abc import Iterator
from itertools import product

from winnow.records import read_record, write_record
from winnow.records.archive import Archive
from winnow.records.diagnosis import Diversity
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
from winnow.results.tables.io import About, write_table
from winnow.results.tables.paper import paper_rows
from winnow.results.tables.summary import summary
from winnow.retention.select import Retained
from winnow.study import Job
from winnow.study.provenance import packages
from winnow.study.stages._pin import Pin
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
    ends = [g for g in generations if g.key["generation"] == job.settings["study"]["generations"]]
    write_table(job.output("basins"), [row for g in ends for row in basin_rows(g)])
    about = About(
        settings=job.settings["study"],
        model_revision=read_record(job.input("model"), Pin).revision,
        embedder_revision=read_record(job.input("embedder"), Pin).revision,
        packages=packages(),
    )
    write_record(job.output("study"), about)
    with replacing(job.output("summary")) as draft:
        draft.write_text(summary(rows, str(draft.parent)), encoding="utf-8")


def _generations(job: Job) -> Iterator[GenerationFiles]:
    """The inputs come in this order. Generation 1 has no training."""
    study = job.settings["study"]
    places = product(study["seeds"], job.settings["lineages"], range(1, study["generations"] + 1))
    files = {name: iter(job.input_list(name)) for name in job.inputs}
    offline = {file.parent: read_record(file, Offline) for file in files["offline"]}
    humaneval = {file.parent: read_record(file, HumanEval) for file in files["humaneval"]}
    left = None  # by the generation before
    for seed, lineage, generation in places:
        trained, timing = generation > 1, next(files["timing"])
        retained, training = None, None
        if trained and "steps" in files:
            training = read_record(next(files["steps"]), Steps).training
        elif trained:
            retained = read_record(next(files["retained"]), Retained)
            training = read_record(next(files["training"]), Training)
        yield GenerationFiles(
            {"seed": seed, "lineage": lineage, "generation": generation},
            retained,
            left if trained else None,
            training,
            read_record(next(files["fleet"]), Fleet),
            read_record(next(files["verification"]), Verification),
            read_record(next(files["evaluation"]), Evaluation),
            read_record(next(files["diversity"]), Diversity),
            read_record(next(files["archive"]), Archive),
            timing.parent,
            read_record(timing, Timing),
            offline.get(timing.parent),
            humaneval.get(timing.parent),
        )
        left = read_record(next(files["replays"]), Replays)
