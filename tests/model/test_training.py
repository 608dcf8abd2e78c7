from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from plain import END, ROWS, adapted, assert_same_as_plain, plain_loss
from planted import row
from tiny import run_out_of_memory, tiny_model

from winnow.config.settings import ModelSettings, SamplingSettings, TrainingSettings
from winnow.errors import WinnowError
from winnow.model.policy import SampleRequest
from winnow.model.sampling.local import LocalPolicy
from winnow.model.training.lora import fresh_adapter, train
from winnow.model.training.losses import dft, divergence, target_logprobs
from winnow.model.training.packing import Pack, TokenizedRow, epoch, sorted_epoch, tokenized_rows
from winnow.records import Message, TrainingRow, read_records, write_records

tokens = st.lists(st.integers(0, 3), min_size=1, max_size=5).map(tuple)
some_rows = st.lists(st.builds(TokenizedRow, tokens, tokens), min_size=1, max_size=12)


@given(some_rows)
def test_so_it_does_for_any_rows(rows):
    assert_same_as_plain(adapted(tiny_model()), rows, 12)


@given(some_rows, st.integers(9, 30), st.sampled_from([epoch, sorted_epoch]))
def test_an_epoch_holds_each_reply_token_once_in_packs_within_the_limit(rows, limit, packer):
    packs = list(packer(rows, limit, Random(0)))
    assert sum(pack.weight for pack in packs) == sum(len(row.reply) for row in rows)
    assert max(len(pack.tokens) for pack in packs) <= limit


def test_a_sorted_epoch_reads_each_shared_opening_once_and_in_a_random_order():
    rows = [TokenizedRow((*[schema] * 9, it), (END,)) for it in range(3) for schema in range(6)]
    orders = [[pack.tokens for pack in sorted_epoch(rows, 12, Random(it))] for it in range(2)]
    assert sorted(orders[0]) == [[*[schema] * 9, 0, 1, 2] for schema in range(6)]
    assert orders[0] != orders[1]


def test_only_reply_tokens_are_targets_and_the_end_token_is_one_only_where_it_was_written():
    assert [token for _, token in Pack.of(ROWS[:1]).targets] == [5, 6, END]
    assert [token for _, token in Pack.of(ROWS[3:4]).targets] == [9, 9]


def test_identical_rows_become_a_weight():
    once, twice = Pack.of(ROWS[:1]), Pack.of(ROWS[:2])
    assert twice.tokens == once.tokens
    assert list(twice.targets.values()) == [2, 2, 2]


def test_the_tokens_trained_on_are_the_tokens_sampled(base_policy, world, tmp_path):
    task = world.task(world.initial_states(0)[0])
    (replies,) = base_policy.sample(
        [SampleRequest(task.messages, range(6), task.prefill, task.stop)]
    )
    file = tmp_path / "rows.jsonl"
    write_records(file, [TrainingRow(messages=[], tokens=r.tokens, source="e") for r in replies])
    stored = tokenized_rows(read_records(file, TrainingRow), 512)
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
    assert [token for _, token in Pack.of(tokenized_rows([hello], 64)).targets] == ids


def test_a_row_past_the_limit_is_dropped_whole():
    assert tokenized_rows([row(prompt=[1] * 200), row()], 64) == [TokenizedRow((1,), (2,))]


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


def test_dft_and_the_divergence_of_asft_give_the_worked_example():
    own, base = torch.tensor([0.25, 0.75]).log(), torch.tensor([0.5, 0.5]).log()
    assert (dft(own[0]), divergence(base, own)) == pytest.approx((0.346574, 0.143841), abs=1e-6)


def test_epochs_take_the_place_of_steps():
    rows = [TokenizedRow((n, n, n), (1, END)) for n in range(10)]
    settings = TrainingSettings(epochs=1.5, pack_tokens=4, packs_per_step=2)
    assert len(list(train(fresh_adapter(tiny_model(), settings, 0), rows, settings, 0))) == 8


def test_the_turns_of_an_episode_share_a_pack():
    turns = [
        TokenizedRow((n, 2, 3, 4, 5, 6)[:size], (size + 1,)) for size in (2, 4) for n in range(9)
    ]
    assert [len(pack.tokens) for pack in epoch(turns, 4, Random(0))] == [4] * 9


def test_the_packs_of_one_large_group_are_mixed_with_the_rest():
    rows = [TokenizedRow((1,), (n, n, END)) for n in range(30)] + [TokenizedRow((2,), (3, 4, END))]
    orders = [[pack.tokens for pack in epoch(rows, 3, Random(seed))] for seed in range(4)]
    assert {order.index([2, 3, 4]) for order in orders} - {0, 30}


def test_training_goes_on_from_its_checkpoint_to_the_same_weights(tmp_path, caplog):
    settings, file = TrainingSettings(steps=6, pack_tokens=8), tmp_path / "state"
    whole, broken, resumed = (fresh_adapter(tiny_model(), settings, 1) for _ in range(3))
    losses = list(train(whole, ROWS, settings, 1))
    next(train(broken, ROWS, settings, 1, checkpoint=file))
    with caplog.at_level("INFO"):
        assert list(train(resumed, ROWS, settings, 1, checkpoint=file)) == losses
    assert "1 steps are kept" in caplog.text
    assert all(map(torch.equal, whole.parameters(), resumed.parameters()))


def test_a_pack_that_runs_out_of_memory_is_divided_and_gives_the_same_losses(caplog):
    settings = TrainingSettings(steps=3, pack_tokens=64)
    rows = [TokenizedRow((n, 2, 3), (n, END)) for n in range(1, 9)]
    with_higher_limits, cramped = (fresh_adapter(tiny_model(), settings, 1) for _ in range(2))
    run_out_of_memory(cramped, 10)
    wanted = list(train(with_higher_limits, rows, settings, 1))
    assert list(train(cramped, rows, settings, 1)) == pytest.approx(wanted, abs=1e-4)
    assert "goes on at 1/8 of its size" in caplog.text
    run_out_of_memory(cramped, 2)
    with pytest.raises(WinnowError, match="on a single row"):
        list(train(cramped, rows, settings, 1))
