"""Summarise and embed every attempt of a generation."""

import logging

from winnow.config.settings import EmbedderSettings
from winnow.diagnosis.diversity.embedding import Embedder
from winnow.diagnosis.replies.traits import traits_of
from winnow.diagnosis.summaries.by_model import summarise_all
from winnow.diagnosis.summaries.excerpt import with_excerpt
from winnow.records import iter_episodes_without_tokens, read_record, write_records
from winnow.records.diagnosis import EpisodeSummary
from winnow.records.rollout import Verification
from winnow.study.job import Job
from winnow.util.arrays import write_vectors

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    strategies = strategies_of(job)
    pin = job.pin("embedder")
    settings = EmbedderSettings(name=pin.name, revision=pin.revision)
    summaries = {strategy.summary for strategy in strategies}
    write_records(job.output("strategies"), strategies)
    write_vectors(job.output("embeddings"), Embedder(settings).embed(summaries))
    log.info("%d distinct strategies in %d attempts", len(summaries), len(strategies))
    job.facts["embedder"] = settings.model_dump()


def strategies_of(job: Job) -> list[EpisodeSummary]:
    """Summarise each attempt that counts, on live worlds and then on unseen ones."""
    verification = read_record(job.input("verification"), Verification)
    episodes = [
        verification.applied_to(e) for e in iter_episodes_without_tokens(job.input("episodes"))
    ]
    episodes += iter_episodes_without_tokens(job.input("evaluation_episodes"))
    counted = [episode for episode in episodes if episode.counts]
    summariser = job.settings.summariser
    written = summarise_all(counted, summariser)
    return list(map(with_excerpt, counted, written, map(traits_of, counted)))
