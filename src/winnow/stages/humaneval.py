"""Score a generation on HumanEval."""

import logging
from typing import Any

import torch

from winnow import data
from winnow.config import SandboxSettings
from winnow.evaluation import humaneval
from winnow.evaluation.estimators import mean_over_worlds
from winnow.plan import Job
from winnow.policy import Request
from winnow.policy.chat import token_ids
from winnow.policy.local import LocalPolicy
from winnow.records import write_record
from winnow.sandbox.kinds import sandbox_of
from winnow.stages._acting import policy_of, scorer_after
from winnow.stages._model import model_facts
from winnow.training.objectives import target_logprobs
from winnow.training.packing import Example, Pack

log = logging.getLogger(__name__)


def run(job: Job) -> dict[str, Any]:
    problems = data.humaneval()[: job.settings["problems"]]
    sandbox = sandbox_of(humaneval.roomy(SandboxSettings(**job.settings["sandbox"])))
    requests = [humaneval.request(problem, job.settings["seed"]) for problem in problems]
    with policy_of(job) as policy:
        replies = [reply for (reply,) in policy.sample(requests)]
    failures = humaneval.failures(sandbox, problems, replies)
    scorer = scorer_after(policy, job)
    references = map(humaneval.reference, problems)
    likelihoods = [_likelihood(scorer, *pair) for pair in zip(requests, references, strict=True)]
    passed = [float(failure is None) for failure in failures.values()]
    result = humaneval.HumanEval(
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
    pack = Pack.of([Example(tuple(prompt), tuple(token_ids(scorer.tokenizer, solution)))])
    return float(target_logprobs(scorer.model, pack).mean())
