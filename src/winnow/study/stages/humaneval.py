"""Score a generation on HumanEval."""

import logging
from typing import Any

import torch

from winnow.config.settings import SandboxSettings
from winnow.model.chat import token_ids
from winnow.model.policy import Request
from winnow.model.sampling.local import LocalPolicy
from winnow.model.training.losses import target_logprobs
from winnow.model.training.packing import Pack, TokenizedRow
from winnow.records import write_record
from winnow.records.evaluation import HumanEval
from winnow.rollout.evaluation import humaneval
from winnow.sandbox.registry import sandbox_of
from winnow.study import Job
from winnow.study.stages._acting import policy_of, scorer_after
from winnow.study.stages._model import model_facts
from winnow.util import datasets
from winnow.util.stats import mean_over_worlds

log = logging.getLogger(__name__)


def run(job: Job) -> dict[str, Any]:
    problems = datasets.humaneval()[: job.settings["problems"]]
    sandbox = sandbox_of(humaneval.roomy(SandboxSettings(**job.settings["sandbox"])))
    requests = [humaneval.request(problem, job.settings["seed"]) for problem in problems]
    with policy_of(job) as policy:
        replies = [reply for (reply,) in policy.sample(requests)]
    failures = humaneval.failures(sandbox, problems, replies)
    scorer = scorer_after(policy, job)
    references = map(humaneval.reference, problems)
    likelihoods = [_likelihood(scorer, *pair) for pair in zip(requests, references, strict=True)]
    passed = [float(failure is None) for failure in failures.values()]
    result = HumanEval(
        pass_at_1=mean_over_worlds(passed, [None] * len(passed)),
        log_likelihood=mean_over_worlds(likelihoods, [None] * len(problems)),
        failures=failures,
        infrastructure_errors=len(problems) - len(failures),
    )
    write_record(job.output("humaneval"), result)
    log.info("%d of %d problems passed", sum(passed), len(passed))
    return model_facts(job)


@torch.inference_mode()
def _likelihood(scorer: LocalPolicy, request: Request, solution: str) -> float:
    prompt = scorer.encode(request.messages, request.prefill)
    pack = Pack.of([TokenizedRow(tuple(prompt), tuple(token_ids(scorer.tokenizer, solution)))])
    return float(target_logprobs(scorer.model, pack).mean())
