"""Gather what a study of objectives measures into its tables."""

from winnow.records import read_record
from winnow.records.archive import Archive
from winnow.records.evaluation import BenchmarkCounts, StrategyCounts
from winnow.records.training import Steps
from winnow.results.tables.generations import Row
from winnow.results.tables.io import write_table
from winnow.results.tables.rl import measure_rows, search_rows
from winnow.study.job import Job


def run(job: Job) -> None:
    files = {name: job.by_folder(name) for name in job.inputs}
    measures: list[Row] = []
    steps: list[Row] = []
    first: dict[str, BenchmarkCounts] = {}
    for seed, lineage, generation, folder in job.settings.folders:
        key, step = {"seed": seed, "lineage": lineage, "generation": generation}, 0
        benchmarks = read_record(files["tallies"][folder], StrategyCounts).benchmarks
        if folder in files["transfer"]:
            benchmarks |= read_record(files["transfer"][folder], StrategyCounts).benchmarks
        if generation == 1:
            first = benchmarks
        else:
            taken = read_record(files["steps"][folder], Steps).steps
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
        {"seed": seed, "archive": name} | row
        for name in ("searched", "sampled")
        for seed, path in zip(job.settings.seeds, job.input_list(name), strict=False)
        if (search := read_record(path, Archive).search)
        for row in search_rows(search)
    ]
