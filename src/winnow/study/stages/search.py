"""Fill an archive by MAP-Elites."""

from typing import Any

from winnow.records import write_record, write_records
from winnow.study import Job
from winnow.study.stages._model import model_facts
from winnow.study.stages._searching import searcher_of


def run(job: Job) -> dict[str, Any]:
    sizes = job.settings["labeler"]
    with searcher_of(job) as searcher:
        archive = searcher.search(searcher.seeds(), sizes["labels"], sizes["plausible"])
    write_records(job.output("search_episodes"), searcher.episodes)
    write_record(job.output("searched"), archive)
    return model_facts(job)
