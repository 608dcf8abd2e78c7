import pytest
import torch
from plain import END, PROMPTS, draws, worst_logit_gap
from small_world import small_model
from tiny import run_out_of_memory, tiny_model

from winnow.config.settings import ModelSettings, SamplingSettings
from winnow.errors import WinnowError
from winnow.model import loading
from winnow.model.policy import Choice, SampleRequest
from winnow.model.sampling.local import LocalPolicy
from winnow.model.sampling.sampler import PromptGroup, sample
from winnow.records import Message
from winnow.util.hub import fetch

QUESTION = [Message(role="user", content="Name a colour.")]


def test_so_it_does_with_the_real_model(base_policy, world):
    tasks = [world.task(state) for state in world.initial_states(0)[:2]]
    prompts = [base_policy.encode(task.messages, task.prefill) for task in tasks]
    gap, _ = worst_logit_gap(base_policy.model, prompts, 3, 6, base_policy.tokenizer.eos_token_id)
    assert gap < 1e-3


@pytest.mark.parametrize("start", [[], [1, 2, 3]])
def test_prompts_that_share_a_schema_read_it_once_and_get_the_same_logits(start):
    one, other = [4, 5, 6] * 30, [6, 5, 4] * 25
    rests = [[*one, 7], [*other, 8, 9], [9, 9], [*one, 8, 8], other, [*one, 7]]
    model, prompts, read = tiny_model(), [start + rest for rest in rests], []
    assert worst_logit_gap(model, prompts, 3, 6, END)[0] < 1e-4
    model.get_input_embeddings().register_forward_hook(lambda _, it, __: read.append(it[0].numel()))
    sample(model, [PromptGroup(prompt, draws([0])) for prompt in prompts], [END], 1.0, 1)
    assert sum(read) <= len(start) + len(one) + len(other) + 10


def test_a_reply_does_not_depend_on_its_batch():
    model = tiny_model()
    together = draws(range(8))
    sample(
        model,
        [PromptGroup(PROMPTS[2], draws([77])), PromptGroup(PROMPTS[0], together)],
        [END],
        1.0,
        20,
    )
    apart = draws(range(8))
    for start in range(0, 8, 2):
        sample(model, [PromptGroup(PROMPTS[0], apart[start : start + 2])], [END], 1.0, 20)
    assert [draw.ids for draw in together] == [draw.ids for draw in apart]
    assert len({tuple(draw.ids) for draw in together}) > 5


def test_a_batch_that_runs_out_of_memory_is_divided_and_gives_the_same_replies(tmp_path, caplog):
    settings = ModelSettings(name=str(small_model(tmp_path)), device="cpu", dtype="float32")
    policy = LocalPolicy.load(settings, SamplingSettings(temperature=1, max_new_tokens=6))
    requests = [SampleRequest([Message(role="user", content=word)], range(40)) for word in "abc"]
    with_higher_limits = [reply.text for replies in policy.sample(requests) for reply in replies]
    run_out_of_memory(policy.model, 12)
    assert [
        reply.text for replies in policy.sample(requests) for reply in replies
    ] == with_higher_limits
    assert "Sampling ran out of memory" in caplog.text


def test_tokens_follow_the_tempered_distribution_and_entropy_the_plain_one():
    model, group = tiny_model(), PromptGroup(PROMPTS[0], draws(range(4000)))
    sample(model, [group], [END], 0.5, 1)
    logits = model(torch.tensor([group.prompt])).logits[0, -1].detach()
    observed = torch.tensor([draw.ids[0] for draw in group.draws]).bincount(minlength=12) / 4000
    assert (observed - (logits / 0.5).softmax(0)).abs().max() < 0.025
    assert (observed - logits.softmax(0)).abs().max() > 0.05
    entropy = torch.distributions.Categorical(logits=logits).entropy()
    assert group.draws[0].entropies == pytest.approx([float(entropy)], abs=1e-4)


def test_a_checkpoints_own_sampling_defaults_are_ignored(base_policy, monkeypatch):
    monkeypatch.setattr(base_policy.model.generation_config, "top_k", 1)
    settings = SamplingSettings(temperature=1, max_new_tokens=4)
    policy = LocalPolicy(base_policy.model, base_policy.tokenizer, settings, None)
    (replies,) = policy.sample([SampleRequest(QUESTION, range(8))])
    assert len({reply.text for reply in replies}) > 3


def test_a_finished_reply_ends_with_the_end_token_and_a_cut_one_does_not(base_policy, world):
    task = world.task(world.initial_states(0)[0])
    (replies,) = base_policy.sample(
        [SampleRequest(task.messages, range(24), task.prefill, task.stop)]
    )
    assert {reply.finished for reply in replies} == {True, False}
    for reply in replies:
        assert (reply.tokens.reply[-1] == base_policy.tokenizer.eos_token_id) == reply.finished
        assert reply.text.startswith(task.prefill)
        assert len(reply.tokens.logprobs) == len(reply.tokens.reply)


def test_scores_are_log_likelihoods(base_policy):
    options = [" red", " a deep shade of blue"]
    (scores,) = base_policy.score([Choice(QUESTION, "It is", options)])
    prompt = base_policy.encode(QUESTION, "It is")
    for option, score in zip(options, scores, strict=True):
        ids = base_policy.tokenizer.encode(option)
        labels = torch.tensor([[-100] * len(prompt) + ids])
        loss = base_policy.model(torch.tensor([prompt + ids]), labels=labels).loss.item()
        assert score == pytest.approx(-loss * len(ids), abs=1e-3)


@pytest.mark.parametrize(("flags", "dtype"), [("avx512f", "float32"), ("amx_bf16", "bfloat16")])
def test_the_dtype_follows_the_cpu(monkeypatch, flags, dtype):
    monkeypatch.setattr(loading, "_cpu_flags", lambda: {flags})
    assert loading.pick_dtype(ModelSettings(device="cpu")) == dtype


@pytest.mark.parametrize(("has_gpu", "picked"), [(True, "cuda"), (False, "cpu")])
def test_cuda_comes_first(monkeypatch, has_gpu, picked):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    assert loading.pick_device(ModelSettings()) == picked


def test_a_folder_that_holds_no_model_is_explained(tmp_path):
    with pytest.raises(WinnowError, match=r"model\.name"):
        loading.load_model(ModelSettings(name=str(tmp_path)))


def test_a_local_model_is_pinned_by_its_content(tmp_path):
    (tmp_path / "model.safetensors").write_text("one")
    before = fetch(str(tmp_path), "main", "model.name")
    (tmp_path / "model.safetensors").write_text("two")
    assert fetch(str(tmp_path), "main", "model.name") != before
