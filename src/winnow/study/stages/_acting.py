"""The policy and the agent that a job's settings name."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from winnow.model.policy import Policy, Reply, SampleRequest
from winnow.model.sampling.local import LocalPolicy
from winnow.records import Message, State
from winnow.rollout.agent import Agent
from winnow.rollout.episode import Round
from winnow.rollout.journal import Journal
from winnow.study import companions
from winnow.study.job import Job
from winnow.study.reruns.provenance import journal_file
from winnow.study.stages._model import adapter_of, local_policy, model_of, sampling_of
from winnow.util.activity import PRINTED
from winnow.util.files import replacing

if TYPE_CHECKING:
    from winnow.model.serving.client import ServerPolicy

log = logging.getLogger(__name__)


class _OnDemand:
    """A policy that loads on first use, so a job whose sampling is done starts no server."""

    def __init__(self, job: Job, cleanup: ExitStack) -> None:
        self._job, self._cleanup = job, cleanup

    @cached_property
    def _policy(self) -> Policy:
        return self._cleanup.enter_context(open_policy(self._job))

    @property
    def adapter_hash(self) -> str | None:
        return self._policy.adapter_hash

    def sample(self, requests: Sequence[SampleRequest]) -> list[list[Reply]]:
        return self._policy.sample(requests)

    def longest(self, messages: Sequence[Message], prefill: str) -> int:
        return self._policy.longest(messages, prefill)


@contextmanager
def policy_of(job: Job) -> Iterator[Policy]:
    with ExitStack() as cleanup:
        model_of(job)  # for the provenance, even if no model is loaded
        if job.companions:
            companions.claim(job)
        if job.inputs.get("journals") or (job.companions and journal_file(job).exists()):
            yield _OnDemand(job, cleanup)
            return
        policy = cleanup.enter_context(open_policy(job))
        yield policy
        companions.for_each_waiting(job, partial(_play_ahead, policy))


def _play_ahead(policy: "LocalPolicy | ServerPolicy", job: Job) -> None:
    policy.sampling = sampling_of(job)
    import_module(f"winnow.study.stages.{job.module}").play(job, policy)


def open_policy(job: Job) -> AbstractContextManager["LocalPolicy | ServerPolicy"]:
    server = job.settings.server
    if server.kind == "none":
        return nullcontext(local_policy(job))
    from winnow.model.serving.launch import served

    return served(model_of(job), adapter_of(job), server, sampling_of(job))


def scorer_after(policy: Policy, job: Job) -> LocalPolicy:
    """The model that gives likelihoods. Call this once any server has given back its memory."""
    return policy if isinstance(policy, LocalPolicy) else local_policy(job)


def agent_of(job: Job, policy: Policy) -> tuple[Agent, Journal]:
    journal = Journal(journal_file(job), job.input_list("journals"))
    if journal:
        gathers = job.inputs.get("journals")
        whence, extra = ("its shards", None) if gathers else ("an earlier try", PRINTED)
        if job.companions:
            whence, extra = "an earlier job", None
        log.info("%d episodes are kept from %s", len(journal), whence, extra=extra)
    return Agent(policy, job.settings.agent, journal), journal


def shard_of(job: Job, states: list[State], at: Round, shards: int) -> tuple[list[State], Round]:
    """A shard's worlds. They keep their numbers, from which their randomness derives."""
    own = range(job.shard - 1, len(states), shards)
    return [states[number] for number in own], replace(at, worlds=own)


def hand_over(journal: Journal, output: Path) -> None:
    """Write a shard's journal as its output."""
    journal.add([])
    with replacing(output) as draft:
        shutil.copyfile(journal.file, draft)
