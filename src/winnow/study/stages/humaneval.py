"""Score a generation on HumanEval."""

import logging

import torch

from winnow.config.settings import SamplingSettings
from winnow.model.chat import token_ids
from winnow.model.policy import SampleRequest
from winnow.model.sampling.local import LocalPolicy
from winnow.model.training.losses import target_logprobs
from winnow.model.training.packing import Pack, TokenizedRow
from winnow.records import write_record
from winnow.records.evaluation import HumanEval
from winnow.rollout.evaluation import humaneval
from winnow.sandbox.registry import sandbox_of
from winnow.study.job import Job
from winnow.study.stages._acting import policy_of, scorer_after
from winnow.util import datasets
from winnow.util.intervals import LOG_LIKELIHOOD
from winnow.util.stats import mean_over_worlds

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    asked = job.settings.humaneval
    problems = datasets.humaneval()[: asked.problems]
    job.settings.sampling = SamplingSettings(
        temperature=asked.temperature, max_new_tokens=asked.max_new_tokens
    )
    sandbox = sandbox_of(humaneval.with_higher_limits(job.settings.sandbox))
    requests = [humaneval.request(problem, job.seed) for problem in problems]
    with policy_of(job) as policy:
        replies = [reply for (reply,) in policy.sample(requests)]
    failures = humaneval.failures(sandbox, problems, replies)
    scorer = scorer_after(policy, job)
    references = map(humaneval.reference, problems)
    likelihoods = [_likelihood(scorer, *pair) for pair in zip(requests, references, strict=True)]
    passed = [float(failure is None) for failure in failures.values()]
    result = HumanEval(
        pass_at_1=mean_over_worlds(passed),
        log_likelihood=mean_over_worlds(likelihoods, scale=LOG_LIKELIHOOD),
        failures=failures,
        infrastructure_errors=len(problems) - len(failures),
    )
    write_record(job.output("humaneval"), result)
    log.info("%d of %d problems passed", sum(passed), len(passed))


@torch.inference_mode()
def _likelihood(scorer: LocalPolicy, request: SampleRequest, solution: str) -> float:
    prompt = scorer.encode(request.messages, request.prefill)
    pack = Pack.of([TokenizedRow(tuple(prompt), tuple(token_ids(scorer.tokenizer, solution)))])
    return float(target_logprobs(scorer.model, pack).mean())
