"""Score a generation on HumanEval."""

import json
import logging

import torch

from winnow.model.chat import token_ids
from winnow.model.policy import Policy, Reply, SampleRequest
from winnow.model.sampling.local import LocalPolicy
from winnow.model.training.losses import target_logprobs
from winnow.model.training.packing import Pack, TokenizedRow
from winnow.records import write_record
from winnow.records.evaluation import HumanEval
from winnow.rollout.evaluation import humaneval
from winnow.sandbox.registry import sandbox_of
from winnow.study.job import Job
from winnow.study.reruns.provenance import journal_file
from winnow.study.stages._acting import policy_of, scorer_after
from winnow.util import datasets
from winnow.util.files import replacing
from winnow.util.intervals import LOG_LIKELIHOOD
from winnow.util.stats import mean_over_worlds

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    problems = datasets.humaneval()[: job.settings.humaneval.problems]
    sandbox = sandbox_of(humaneval.with_higher_limits(job.settings.sandbox))
    requests = [humaneval.request(problem, job.seed) for problem in problems]
    with policy_of(job) as policy:
        replies = play(job, policy)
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


def play(job: Job, policy: Policy) -> list[Reply]:
    """Sample a reply to each problem, unless the job's journal holds them."""
    if not (journal := journal_file(job)).exists():
        problems = datasets.humaneval()[: job.settings.humaneval.problems]
        sampled = policy.sample([humaneval.request(problem, job.seed) for problem in problems])
        with replacing(journal) as draft:
            draft.write_text(json.dumps([[reply.text, reply.finished] for (reply,) in sampled]))
    return [Reply(*stored) for stored in json.loads(journal.read_bytes())]


@torch.inference_mode()
def _likelihood(scorer: LocalPolicy, request: SampleRequest, solution: str) -> float:
    prompt = scorer.encode(request.messages, request.prefill)
    pack = Pack.of([TokenizedRow(tuple(prompt), tuple(token_ids(scorer.tokenizer, solution)))])
    return float(target_logprobs(scorer.model, pack).mean())
