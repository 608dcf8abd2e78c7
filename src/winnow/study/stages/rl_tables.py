"""Gather what a study of objectives measures into its tables."""

from pathlib import Path

from winnow.records import read_record
from winnow.records.archive import Archive
from winnow.records.evaluation import BenchmarkCounts, StrategyCounts
from winnow.records.training import Steps
from winnow.results.tables.generations import Row
from winnow.results.tables.io import write_table
from winnow.results.tables.rl import measure_rows, search_rows
from winnow.study.job import Job


def run(job: Job) -> None:
    measures: list[Row] = []
    steps: list[Row] = []
    first: dict[str, BenchmarkCounts] = {}
    for it in job.settings.folders:
        seed, lineage, generation, files = it.seed, it.lineage, it.generation, job.inputs_of(it)
        key, step = {"seed": seed, "lineage": lineage, "generation": generation}, 0
        benchmarks = read_record(files["tallies"], StrategyCounts).benchmarks
        if "transfer" in files:
            benchmarks |= read_record(files["transfer"], StrategyCounts).benchmarks
        if generation == 1:
            first = benchmarks
        else:
            taken = read_record(files["steps"], Steps).steps
            steps, step = steps + [key | own.model_dump() for own in taken], taken[-1].step
        for name, now in benchmarks.items():
            rows = measure_rows(now, first[name])
            measures += [key | {"step": step, "benchmark": name} | row for row in rows]
    write_table(job.output("measures"), measures)
    write_table(job.output("steps"), steps)
    write_table(job.output("growth"), _growth(job))
    left_out = [
        {"benchmark": name, "question": question, "reason": reason}
        for name, own in first.items()
        for question, reason in own.left_out.items()
    ]
    write_table(job.output("left_out"), left_out, ("benchmark", "question", "reason"))


def _growth(job: Job) -> list[Row]:
    return [
        {"seed": int(path.parent.name.removeprefix("seed_")), "archive": name + variant} | row
        for name in ("searched", "sampled")
        for path in job.input_list(name)
        for variant in [Path(path.stem).suffix]
        if (search := read_record(path, Archive).search)
        for row in search_rows(search)
    ]
