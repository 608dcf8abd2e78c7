import pytest

from winnow.config.settings import SandboxSettings
from winnow.model.policy import Reply
from winnow.rollout.evaluation import humaneval
from winnow.rollout.evaluation.offline import unseen_states
from winnow.rollout.rehearsal import answers_as_rows
from winnow.sandbox.registry import sandbox_of
from winnow.util import datasets


@pytest.fixture
def problems(public_data, monkeypatch):
    monkeypatch.setenv("WINNOW_DATA", str(public_data("humaneval").parent))
    return datasets.humaneval()


@pytest.mark.parametrize(
    ("body", "passed"),
    [(humaneval.reference, 164), (lambda _: "\n    pass\n", 0)],
    ids=["reference", "empty"],
)
@pytest.mark.slow
def test_humanevals_reference_solutions_all_pass_and_empty_bodies_all_fail(problems, body, passed):
    replies = [Reply(f"{humaneval.request(p, 0).prefill}{body(p)}```", True) for p in problems]
    failures = humaneval.failures(
        sandbox_of(humaneval.with_higher_limits(SandboxSettings())), problems, replies
    )
    assert (len(failures), list(failures.values()).count(None)) == (164, passed)


def test_stack_exchange_rows_fit_end_and_keep_their_credit(public_data, monkeypatch, base_policy):
    monkeypatch.setenv("WINNOW_DATA", str(public_data("rehearsal").parent))
    tokenizer = base_policy.tokenizer
    rows = answers_as_rows(datasets.stack_exchange(), tokenizer, 20, 300)
    assert len({row.source for row in rows}) == 20
    for row in rows:
        assert row.source.startswith("http")
        assert row.tokens.prompt == base_policy.encode(row.messages[:1])
        assert tokenizer.decode(row.tokens.reply) == row.messages[1].content + tokenizer.eos_token
        assert len(row.tokens.prompt + row.tokens.reply) <= 301


def test_an_offline_run_spreads_its_episodes_over_the_niches(world):
    states = unseen_states(world, 0, 100)
    niches = [state["task_type"] for state in states]
    assert {niches.count(niche) for niche in world.families} == {16, 17}
    assert len({state["name"] for state in states}) == 100
