"""Summarise and embed every attempt of a generation."""

import logging
from typing import Any

from winnow.config import EmbedderSettings
from winnow.diversity.embedding import Embedder
from winnow.diversity.strategies import Strategy, write_vectors
from winnow.diversity.summary import summarise
from winnow.hub import Pin
from winnow.plan import Job
from winnow.records import Episode, read_record, read_records, write_records
from winnow.rollout.verify import Verification

log = logging.getLogger(__name__)


def run(job: Job) -> dict[str, Any]:
    verification = read_record(job.input("verification"), Verification)
    episodes = [verification.applied_to(e) for e in read_records(job.input("episodes"), Episode)]
    episodes += read_records(job.input("evaluation_episodes"), Episode)
    strategies = [
        Strategy(
            episode=episode.id,
            split=episode.split,
            task_id=episode.task_id,
            task_type=episode.task_type,
            success=episode.success,
            summary=summarise(episode),
        )
        for episode in episodes
        if episode.counts
    ]
    pin = read_record(job.input("embedder"), Pin)
    settings = EmbedderSettings(name=pin.name, revision=pin.revision)
    embedder = Embedder(settings)
    vectors = embedder.embed(strategy.summary for strategy in strategies)
    split = sum(len(embedder.pieces(summary)) > 1 for summary in vectors)
    write_records(job.output("strategies"), strategies)
    write_vectors(job.output("embeddings"), vectors, split)
    log.info("%d distinct strategies in %d attempts", len(vectors), len(strategies))
    return {"embedder": settings.model_dump()}
