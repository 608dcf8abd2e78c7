"""Fit a seed's PCA, once, on all attempts of its first generation."""

from winnow.diagnosis.diversity.projection import Projection
from winnow.diagnosis.diversity.space import Space
from winnow.records import read_records
from winnow.records.diagnosis import EpisodeSummary
from winnow.study.job import Job
from winnow.util.arrays import read_vectors


def run(job: Job) -> None:
    summaries = [
        attempt.summary for attempt in read_records(job.input("strategies"), EpisodeSummary)
    ]
    space = Space(read_vectors(job.input("embeddings")), summaries)
    Projection.fit(space.place(summaries)).write(job.output("projection"))
