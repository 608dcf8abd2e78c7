from random import Random
from types import SimpleNamespace

import pytest
import torch
from plain import (
    END,
    PROMPTS,
    ROWS,
    adapted,
    assert_same_as_plain,
    draws,
    gradients,
    plain_loss,
    training,
    worst_logit_gap,
)
from tiny import UNSHARED, tiny_model

from winnow.model.loading import load_model, merge_adapter, supports_tree_attention
from winnow.model.sampling import sampler
from winnow.model.sampling.sampler import PromptGroup, SampledSequence, sample
from winnow.model.training.gradients import CountSketch, gradient, warm_adapter
from winnow.model.training.lora import fresh_adapter, train
from winnow.model.training.losses import loss_of
from winnow.model.training.packing import Pack
from winnow.rl.learner import Learner
from winnow.rl.losses import elite_replay_terms


@pytest.mark.parametrize("family", ["Llama", "Qwen2"])
@pytest.mark.parametrize("prompts", [PROMPTS, [[5], [6, 7]], [[4, 4, 4]]])
def test_shared_prompt_sampling_gives_the_logits_of_plain_decoding(device, family, prompts):
    gap, groups = worst_logit_gap(tiny_model(device, family), prompts, attempts=8, length=30)
    assert gap < 1e-4
    assert len({len(draw.ids) for group in groups for draw in group.draws}) > 2


@pytest.mark.parametrize("rows", [3, 256])
def test_drawing_many_rows_at_once_changes_no_reply(device, rows, monkeypatch):
    def replies(device, rows):
        monkeypatch.setattr(sampler, f"_ROWS_ON_A_{'CPU' if device == 'cpu' else 'GPU'}", rows)
        groups = [PromptGroup(prompt, draws(range(9)), lambda ids: 5 in ids) for prompt in PROMPTS]
        groups.append(
            PromptGroup([1, 2], [SampledSequence(script=[3, 4, 6]), SampledSequence(script=[3, 7])])
        )
        sample(tiny_model(device), groups, [END], 0.8, 10)
        return [draw for group in groups for draw in group.draws]

    together, alone = replies(device, rows), replies("cpu", 1)
    assert any(len(draw.entropies) < len(draw.ids) for draw in alone)
    for one, other in zip(together, alone, strict=True):
        assert (one.ids, one.finished) == (other.ids, other.finished)
        assert one.logprobs == pytest.approx(other.logprobs, abs=1e-4)
        assert one.entropies == pytest.approx(other.entropies, abs=1e-4)


@pytest.mark.parametrize("family", ["Llama", "Qwen2", *UNSHARED])
@pytest.mark.parametrize("pack_tokens", [8, 512])
def test_packed_training_gives_the_loss_and_gradients_of_a_padded_batch(
    device, family, pack_tokens
):
    assert_same_as_plain(adapted(tiny_model(device, family)), ROWS, pack_tokens)


@pytest.mark.parametrize("family", UNSHARED)
def test_a_model_that_takes_no_trees_samples_from_its_own_distribution(device, family):
    model = tiny_model(device, family)
    group = PromptGroup(PROMPTS[0], [SampledSequence(Random(seed)) for seed in range(6)])
    sample(model, [group], [END], 1.0, 12)
    assert not supports_tree_attention(model) and len({len(draw.ids) for draw in group.draws}) > 1
    for draw in group.draws:
        logits = model(torch.tensor([PROMPTS[0] + draw.ids], device=device)).logits[0]
        wanted = logits[len(PROMPTS[0]) - 1 : -1].log_softmax(1)[range(len(draw.ids)), draw.ids]
        assert draw.logprobs == pytest.approx(wanted.tolist(), abs=1e-3)


@pytest.mark.parametrize("family", ["Llama", "Qwen3_5Text"])
def test_full_weights_learn_and_sample_in_mixed_precision(device, family):
    settings = training(gradient_checkpointing=True)
    learner = Learner(tiny_model(device, family), settings, 0.01, bfloat16=True)
    for _ in range(20):
        learner.update(elite_replay_terms(ROWS[:1], 1.0))
    group = PromptGroup(ROWS[0].prompt, [SampledSequence(Random(seed)) for seed in range(4)])
    with learner.precision():
        sample(learner.model, [group], [END], 0.1, 5)
    assert {tuple(draw.ids) for draw in group.draws} == {ROWS[0].reply}


def test_in_bfloat16_the_adapter_learns_and_the_sampler_follows_it(device):
    settings = training(steps=40, learning_rate=0.02)
    model = fresh_adapter(tiny_model(device).to(torch.bfloat16), settings, seed=0)
    list(train(model, ROWS[:1], settings, seed=0))
    group = PromptGroup(ROWS[0].prompt, [SampledSequence(Random(seed)) for seed in range(8)])
    sample(model.merge_and_unload(), [group], [END], 0.1, 5)
    assert {tuple(draw.ids) for draw in group.draws} == {ROWS[0].reply}


def test_sketches_of_gradients_add_up_and_keep_their_lengths(device):
    model = warm_adapter(tiny_model(device), ROWS, training(), seed=0)
    sketch, exact = CountSketch(model, 0), torch.stack([gradient(model, [row]) for row in ROWS])
    small = torch.stack([sketch(vector) for vector in exact])
    assert torch.allclose(sketch(gradient(model, ROWS)), small.sum(0), atol=1e-3)
    assert torch.allclose(small.norm(dim=1), exact.norm(dim=1), rtol=0.1)


def by_definition(model, row, anchor):
    ids = torch.tensor([row.inputs], device=model.device)
    own = model(ids).logits[0, len(row.prompt) - 1 :].softmax(1)
    with torch.no_grad(), model.disable_adapter():
        base = model(ids).logits[0, len(row.prompt) - 1 :].softmax(1)
    chances = own[range(len(row.reply)), row.reply]
    away = (base * (base / own).log()).sum()
    return row.weight * (-(chances.detach() * chances.log()).sum() + anchor * away)


@pytest.mark.parametrize("checkpointing", [False, True])
@pytest.mark.parametrize(("kind", "anchor"), [("dft", 0), ("asft", 5)])
def test_dft_and_asft_on_a_pack_are_their_definitions(device, kind, anchor, checkpointing):
    model = adapted(tiny_model(device), gradient_checkpointing=checkpointing)
    plain = adapted(tiny_model(device))
    ours = loss_of(model, Pack.of(ROWS), kind, 5)
    theirs = sum(by_definition(plain, row, anchor) for row in ROWS)
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-4)
    wanted = gradients(plain, theirs)
    assert (gradients(model, ours) - wanted).norm() <= 1e-3 * wanted.norm()


def test_gradient_checkpointing_keeps_fewer_activations(device):
    def kept(**changes):
        model, sizes = adapted(tiny_model(device), **changes), []

        def count(tensor):
            sizes.append(tensor.numel())
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
            loss_of(model, Pack.of(ROWS), "sft")
        return sum(sizes)

    assert kept(gradient_checkpointing=True) < kept() / 4


def test_an_adapter_that_is_trained_on_four_bits_works_on_the_whole_model(device, tmp_path):
    pytest.importorskip("bitsandbytes")
    tiny_model(hidden_size=64).save_pretrained(tmp_path)
    named = SimpleNamespace(name=str(tmp_path), revision="main", device=device, dtype="float32")
    settings = training(steps=30, learning_rate=0.02, gradient_checkpointing=True)
    base = load_model(named, four_bit=True)
    assert base.model.layers[0].mlp.up_proj.weight.dtype == torch.uint8
    model = fresh_adapter(base, settings, seed=0)
    list(train(model, ROWS, settings, seed=0))
    model.save_pretrained(tmp_path / "adapter")
    before = plain_loss(load_model(named), ROWS)
    assert plain_loss(merge_adapter(load_model(named), tmp_path / "adapter"), ROWS) < 0.6 * before
