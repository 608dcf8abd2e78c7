"""Project the gradient of each success in a generation's export."""

import logging

import numpy as np

from winnow.model.loading import load_model
from winnow.model.training.gradients import CountSketch, gradient, warm_adapter
from winnow.model.training.packing import tokenized_rows
from winnow.records import TrainingRow, read_records
from winnow.retention.success import successes_in
from winnow.study.job import Job
from winnow.study.stages._model import model_of
from winnow.util.activity import counted
from winnow.util.arrays import write_arrays
from winnow.util.seeds import derive_seed

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    """Write the gradients. All of a seed share one adapter and projection, so they add up."""
    settings = job.settings.training
    seed = derive_seed(job.seed, "gradients")
    first = tokenized_rows(
        read_records(job.input("first_export"), TrainingRow), settings.pack_tokens
    )
    model = warm_adapter(
        load_model(model_of(job), four_bit=settings.four_bit), first, settings, seed
    )
    sketch = CountSketch(model, seed)
    trainable = {
        success.source: tuple(rows)
        for success in successes_in(read_records(job.input("export"), TrainingRow))
        if (rows := tokenized_rows(success.rows, settings.pack_tokens))
    }
    distinct = {rows: index for index, rows in enumerate(dict.fromkeys(trainable.values()))}
    log.info("%d distinct gradients in %d successes", len(distinct), len(trainable))
    each = counted(list(distinct), "gradient")
    write_arrays(
        job.output("gradients"),
        sources=np.array(list(trainable), dtype=str),
        rows=np.array([distinct[rows] for rows in trainable.values()], dtype=int),
        vectors=np.array([sketch(gradient(model, rows)).numpy() for rows in each]),
    )
