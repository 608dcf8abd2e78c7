"""The policy and the agent that a job's settings name."""

import logging
from contextlib import AbstractContextManager, nullcontext

from winnow.config import AgentSettings, SamplingSettings, ServerSettings
from winnow.plan import Job
from winnow.plan.connections import with_connection
from winnow.policy import Policy
from winnow.policy.local import LocalPolicy
from winnow.rollout.agent import Agent
from winnow.rollout.journal import Journal
from winnow.stages._model import adapter_of, local_policy, model_of

log = logging.getLogger(__name__)


def policy_of(job: Job) -> AbstractContextManager[Policy]:
    server = ServerSettings(**with_connection("server", job.settings["server"]))
    if server.kind == "none":
        return nullcontext(local_policy(job))
    from winnow.policy.serving import served

    sampling = SamplingSettings(**job.settings["sampling"])
    return served(model_of(job), adapter_of(job), server, sampling)


def scorer_after(policy: Policy, job: Job) -> LocalPolicy:
    """Likelihoods come from the model itself, loaded once any server has given back its memory."""
    return policy if isinstance(policy, LocalPolicy) else local_policy(job)


def agent_of(job: Job, policy: Policy) -> tuple[Agent, Journal]:
    journal = Journal(job.journal(job.fingerprint()))
    if journal:
        log.info("%d episodes are kept from an earlier try", len(journal))
    return Agent(policy, AgentSettings(**job.settings["agent"]), journal), journal
