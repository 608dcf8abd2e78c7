from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from planted import row, tiny_model

from winnow.config import ModelSettings, SamplingSettings, TrainingSettings
from winnow.policy import Request
from winnow.policy.local import LocalPolicy
from winnow.policy.sampler import Draw, Group, sample
from winnow.records import Message, TrainingRow, read_records, write_records
from winnow.training.lora import fresh_adapter, train
from winnow.training.objectives import sft_loss, target_logprobs
from winnow.training.packing import Example, Pack, epoch, examples

END = 0  # and the pad token too
ROWS = [
    Example((1, 2, 3, 4), (5, 6, END)),
    Example((1, 2, 3, 4), (5, 6, END)),
    Example((1, 2, 3, 4), (5, 7, 8, 9, END), weight=3),
    Example((1, 2, 3, 4), (9, 9)),  # cut off
    Example((1, 2, 7), (END,)),
    Example((1, 2, 3, 4, 5), (6, 1, END)),  # its prompt runs into another row's reply
    Example((8,), (1, 2, END)),
]
tokens = st.lists(st.integers(0, 3), min_size=1, max_size=5).map(tuple)
some_rows = st.lists(st.builds(Example, tokens, tokens), min_size=1, max_size=12)


def plain_loss(model, rows):
    """transformers' own loss on a padded batch, with a row of weight w repeated w times."""
    rows = [row for row in rows for _ in range(int(row.weight))]
    width = max(len(row.prompt + row.reply) for row in rows)

    def padded(lists, filler):
        return torch.tensor([[*x, *[filler] * (width - len(x))] for x in lists]).to(model.device)

    return model(
        input_ids=padded([row.prompt + row.reply for row in rows], END),
        attention_mask=padded([[1] * len(row.prompt + row.reply) for row in rows], 0),
        labels=padded([(-100,) * len(row.prompt) + row.reply for row in rows], -100),
    ).loss


def gradients(model, loss):
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    return torch.cat([gradient.flatten() for gradient in torch.autograd.grad(loss, weights)])


def adapted(base):
    """With B away from zero, or else A would get no gradient to compare."""
    model = fresh_adapter(base, TrainingSettings(), seed=0)
    for name, weight in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.02)
    return model


def assert_same_as_plain(model, rows, pack_tokens):
    packs = list(epoch(rows, pack_tokens, Random(0)))
    packed = sum(sft_loss(model, pack) for pack in packs) / sum(pack.weight for pack in packs)
    plain = plain_loss(model, rows)
    assert packed.item() == pytest.approx(plain.item(), rel=1e-4)
    ours, theirs = gradients(model, packed), gradients(model, plain)
    assert (ours - theirs).norm() <= 1e-4 * theirs.norm()


@pytest.mark.parametrize("family", ["Llama", "Qwen2"])
@pytest.mark.parametrize("pack_tokens", [8, 512])
def test_packed_training_gives_the_loss_and_gradients_of_a_padded_batch(
    device, family, pack_tokens
):
    assert_same_as_plain(adapted(tiny_model(device, family)), ROWS, pack_tokens)


@given(some_rows)
def test_so_it_does_for_any_rows(rows):
    assert_same_as_plain(adapted(tiny_model()), rows, 12)


@given(some_rows, st.integers(9, 30))
def test_an_epoch_holds_each_reply_token_once_in_packs_within_the_limit(rows, limit):
    packs = list(epoch(rows, limit, Random(0)))
    assert sum(pack.weight for pack in packs) == sum(len(row.reply) for row in rows)
    assert max(len(pack.tokens) for pack in packs) <= limit


def test_only_reply_tokens_are_targets_and_the_end_token_is_one_only_where_it_was_written():
    assert [token for _, token in Pack.of(ROWS[:1]).targets] == [5, 6, END]
    assert [token for _, token in Pack.of(ROWS[3:4]).targets] == [9, 9]


def test_identical_rows_become_a_weight():
    once, twice = Pack.of(ROWS[:1]), Pack.of(ROWS[:2])
    assert twice.tokens == once.tokens
    assert list(twice.targets.values()) == [2, 2, 2]


def test_the_tokens_trained_on_are_the_tokens_sampled(base_policy, world, tmp_path):
    task = world.task(world.initial_states(0)[0])
    (replies,) = base_policy.sample([Request(task.messages, range(6), task.prefill, task.stop)])
    file = tmp_path / "rows.jsonl"
    write_records(file, [TrainingRow(messages=[], tokens=r.tokens, source="e") for r in replies])
    stored = examples(read_records(file, TrainingRow), 512)
    for reply, example in zip(replies, stored, strict=True):
        pack = Pack.of([example])
        assert pack.tokens[: len(example.prompt)] == base_policy.encode(task.messages, task.prefill)
        assert [token for _, token in pack.targets] == reply.tokens.reply
        with torch.no_grad():
            trained = target_logprobs(base_policy.model, pack).tolist()
        assert trained == pytest.approx(reply.tokens.logprobs, abs=2e-3)


def test_ids_that_text_would_encode_otherwise_are_kept(base_policy):
    ids = base_policy.tokenizer.convert_tokens_to_ids(["he", "llo"])
    assert base_policy.tokenizer.encode("hello") != ids
    hello = row(reply=ids, messages=[Message(role="assistant", content="hello")])
    assert [token for _, token in Pack.of(examples([hello], 64)).targets] == ids


def test_a_row_past_the_limit_is_dropped_whole():
    assert examples([row(prompt=[1] * 200), row()], 64) == [Example((1,), (2,))]


def test_training_learns_leaves_the_base_frozen_and_repeats_exactly():
    settings = TrainingSettings(steps=30, learning_rate=0.02, pack_tokens=8, packs_per_step=2)
    models = [fresh_adapter(tiny_model(), settings, seed=1) for _ in range(2)]
    before = plain_loss(models[0], ROWS).item()
    assert before == plain_loss(tiny_model(), ROWS).item()
    first, second = (list(train(model, ROWS, settings, seed=1)) for model in models)
    assert first == second
    assert len(first) == 30
    assert plain_loss(models[0], ROWS).item() < 0.6 * before
    assert plain_loss(models[0].unload(), ROWS).item() == before


def test_no_rows_means_no_steps():
    settings = TrainingSettings()
    assert list(train(fresh_adapter(tiny_model(), settings, 0), [], settings, 0)) == []


def test_a_new_adapter_at_an_old_path_is_the_one_that_acts(base_policy, tmp_path):
    base, adapter = tmp_path / "base", tmp_path / "adapter"
    tiny_model(vocab_size=len(base_policy.tokenizer)).save_pretrained(base)
    base_policy.tokenizer.save_pretrained(base)
    settings, seen = ModelSettings(name=str(base), device="cpu", dtype="float32"), set()
    prompt = torch.tensor([[1, 2, 3]])
    for scale in (1, 5):
        model = adapted(type(tiny_model()).from_pretrained(base))
        for name, weight in model.named_parameters():
            weight.data *= scale if "lora_B" in name else 1
        model.save_pretrained(adapter)
        policy = LocalPolicy.load(settings, SamplingSettings(), adapter)
        assert torch.allclose(policy.model(prompt).logits, model(prompt).logits, atol=1e-4)
        seen.add(policy.adapter_hash)
    assert len(seen) == 2


def test_in_bfloat16_the_adapter_learns_and_the_sampler_follows_it(device):
    settings = TrainingSettings(steps=40, learning_rate=0.02)
    model = fresh_adapter(tiny_model(device).to(torch.bfloat16), settings, seed=0)
    list(train(model, ROWS[:1], settings, seed=0))
    group = Group(ROWS[0].prompt, [Draw(Random(seed)) for seed in range(8)])
    sample(model.merge_and_unload(), [group], [END], 0.1, 5)
    assert {tuple(draw.ids) for draw in group.draws} == {ROWS[0].reply}
