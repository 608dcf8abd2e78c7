"""Fill an archive with plain samples, from the search's seeds and with its labels."""

from typing import Any

from winnow.records import Episode, read_record, read_records, write_record
from winnow.records.archive import Archive
from winnow.study import Job
from winnow.study.stages._model import model_facts
from winnow.study.stages._searching import searcher_of


def run(job: Job) -> dict[str, Any]:
    search = read_record(job.input("searched"), Archive).search
    assert search is not None
    seeds = read_records(job.input("search_episodes"), Episode)[: search.growth[0].attempts]
    with searcher_of(job) as searcher:
        write_record(job.output("sampled"), searcher.sample(seeds, search.vocabulary))
    return model_facts(job)
