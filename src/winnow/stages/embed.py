"""Summarise and embed every attempt of a generation."""

import logging
from typing import Any

from winnow.config import EmbedderSettings, SummariserSettings
from winnow.diversity.embedding import Embedder
from winnow.diversity.strategies import Strategy, write_vectors
from winnow.plan import Job
from winnow.plan.connections import with_connection
from winnow.records import read_record, untokened, write_records
from winnow.rollout.verify import Verification
from winnow.stages._pin import Pin
from winnow.summaries.by_model import summarise_all

log = logging.getLogger(__name__)


def run(job: Job) -> dict[str, Any]:
    verification = read_record(job.input("verification"), Verification)
    episodes = [verification.applied_to(e) for e in untokened(job.input("episodes"))]
    episodes += untokened(job.input("evaluation_episodes"))
    counted = [episode for episode in episodes if episode.counts]
    summariser = SummariserSettings(**with_connection("summariser", job.settings["summariser"]))
    strategies = list(map(Strategy.of, counted, summarise_all(counted, summariser)))
    pin = read_record(job.input("embedder"), Pin)
    settings = EmbedderSettings(name=pin.name, revision=pin.revision)
    summaries = {strategy.summary for strategy in strategies}
    write_records(job.output("strategies"), strategies)
    write_vectors(job.output("embeddings"), Embedder(settings).embed(summaries))
    log.info("%d distinct strategies in %d attempts", len(summaries), len(strategies))
    return {"embedder": settings.model_dump()}
