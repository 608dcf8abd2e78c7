"""Fit a seed's PCA, once, on all attempts of its first generation."""

import numpy as np

from winnow.diversity.projection import Projection
from winnow.diversity.strategies import Strategy, read_vectors
from winnow.plan import Job
from winnow.records import read_records


def run(job: Job) -> None:
    vectors = read_vectors(job.input("embeddings"))
    attempts = read_records(job.input("strategies"), Strategy)
    projection = Projection.fit(np.array([vectors[attempt.summary] for attempt in attempts]))
    projection.write(job.output("projection"))
