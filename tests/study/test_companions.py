"""Which jobs share a server, and what happens when one of them has begun or fails."""

from pathlib import Path

import pytest

from winnow.study.companions import claim, for_each_waiting, introduce
from winnow.study.job import Job, job_file


def job(rule, adapter="a", kind="vllm", **inputs):
    return Job(
        rule=rule,
        module=rule,
        version=1,
        params={"model": {}, "server": {"kind": kind}},
        inputs={"adapter": [adapter], **inputs},
        outputs={},
        provenance=f"{adapter}/{rule}",
        log="",
        label=rule,
    )


@pytest.mark.parametrize(
    ("other", "shares"),
    [
        (job("evaluate"), True),
        (job("evaluate", adapter="b"), False),
        (job("evaluate", kind="transformers"), False),
        (job("evaluate", journals=["shard"]), False),
        (job("transfer"), False),
    ],
)
def test_only_whole_jobs_on_the_same_weights_and_server_share_it(other, shares):
    introduce([first := job("rollout"), other])
    assert first.companions == [Path("a/evaluate")] * shares


def test_a_companion_that_has_begun_is_left_alone_and_a_failure_costs_no_other(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    introduce(jobs := [job(rule) for rule in ("rollout", "evaluate", "offline", "humaneval")])
    Path(".snakemake/jobs").mkdir(parents=True)
    for own in jobs:
        job_file(own.provenance).write_text(own.model_dump_json())
    claim(jobs[1])
    tried = []
    for_each_waiting(jobs[0], lambda guest: tried.append(guest.rule) or 1 / 0)
    assert tried == ["offline", "humaneval"]
