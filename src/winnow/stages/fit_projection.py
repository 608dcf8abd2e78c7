"""Fit a seed's PCA, once, on all attempts of its first generation."""

from winnow.diversity.projection import Projection
from winnow.diversity.space import Space
from winnow.diversity.strategies import Strategy, read_vectors
from winnow.plan import Job
from winnow.records import read_records


def run(job: Job) -> None:
    summaries = [attempt.summary for attempt in read_records(job.input("strategies"), Strategy)]
    space = Space(read_vectors(job.input("embeddings")), summaries)
    Projection.fit(space.place(summaries)).write(job.output("projection"))
