"""Measure a generation's diversity."""

import logging

from winnow.config import DiversitySettings
from winnow.diversity.measures import diversity
from winnow.diversity.projection import Projection
from winnow.diversity.strategies import Strategy, read_vectors
from winnow.plan import Job
from winnow.records import read_records, write_record

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    generations = [read_records(path, Strategy) for path in job.input_list("strategies")]
    vectors = {s: v for path in job.input_list("embeddings") for s, v in read_vectors(path).items()}
    projection = Projection.read(job.input("projection"))
    result = diversity(
        generations, vectors, projection, DiversitySettings(**job.settings["diversity"])
    )
    write_record(job.output("diversity"), result)
    for worlds, spread in (("unseen", result.unseen), ("live", result.live)):
        for note in spread.notes:
            log.warning("on %s worlds: %s", worlds, note)
