"""The objectives, against worked examples and against TRL."""

import math
from unittest.mock import patch

import numpy as np
import pytest
import torch
from small_world import Openings, small_model
from transformers import AutoModelForCausalLM

from winnow.config.settings import (
    ModelSettings,
    Objective,
    RlSettings,
    SamplingSettings,
    TrainingSettings,
    WorldSettings,
)
from winnow.errors import WinnowError
from winnow.model.loading import load_model, load_tokenizer
from winnow.model.sampling.local import LocalPolicy
from winnow.model.training.losses import row_logprobs
from winnow.model.training.packing import TokenizedRow, packed
from winnow.records import Episode, Message, Tokens, TrainingRow
from winnow.records.archive import Elite
from winnow.rl import advantages, losses, objectives
from winnow.rl.learner import Learner, trainable
from winnow.rl.trainer import RlTrainer
from winnow.rollout.agent import Agent

CLIP = (0.2, 0.28)
STORED = Tokens(prompt=[2, 3, 7], reply=[4, 6, 6, 0], logprobs=[-1.0, -2.0, -2.0, -1.0])
ELITES = [Elite.of([TrainingRow(messages=[], tokens=STORED, source="e")], "plain", "c", 0, 0)]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = small_model(tmp_path_factory.mktemp("model"))
    return ModelSettings(name=str(folder), device="cpu", dtype="float32")


def total(made, logprobs):
    pairs = zip(made, logprobs, strict=True)
    return sum(term.weight * term.loss(torch.tensor(values)).sum() for term, values in pairs).item()


def row(length):
    return TokenizedRow((1,), (2,) * length)


def test_grpos_worked_examples():
    assert advantages.grpo([1, 0, 0, 0]) == pytest.approx([1.4997, *[-0.4999] * 3], abs=1e-4)
    for ratio, advantage, loss in ((1.5, 1, -1.2), (0.5, -1, 0.8)):
        clipped = losses.clipped(
            torch.tensor(ratio).log(), torch.tensor(0.0), advantage, (0.2, 0.2)
        )
        assert clipped.item() == pytest.approx(loss)


def test_elite_replays_worked_example():
    method = objectives.elite_replay(Objective(), ELITES, 0)
    policy = losses.policy_terms([row(1)], [-0.2], CLIP, method.share)
    replay = losses.elite_replay_terms([row(2), row(1)], 0.05)
    assert total([*policy, *replay], [[-1.0], [-1.0, -3.0], [-4.0]]) == pytest.approx(0.34)


def test_maxrls_worked_example():
    assert advantages.maxrl([1, 0, 0, 0]) == pytest.approx([2.999988, *[-0.999996] * 3], abs=1e-6)


def test_dph_fs_worked_example():
    now = torch.tensor([math.log(0.25)], requires_grad=True)
    (term,) = losses.preservation_terms([(row(1), [math.log(0.5)])], eta=0.01)
    (loss := term.loss(now).sum()).backward()
    assert (loss.item(), now.grad.item(), term.weight) == pytest.approx(
        (0.193147, -0.5, 0.01), 1e-5
    )
    assert losses.forward_kl(torch.tensor([-0.1, -90.0]), [-50.0, -0.1]).tolist() == [10, 10]


def test_setpos_worked_examples():
    vectors = {"x": (1, 0), "y": (0, 1)}
    bonus = np.array([0.076264, 0.076264, 0.422837])
    assert advantages.set_diversity([(1, 0), (1, 0), (0, 1)]) == pytest.approx(bonus, abs=1e-6)
    assert advantages.set_diversity([(1, 0)] * 8) == pytest.approx([0.110456] * 8, abs=1e-6)
    group = [
        Episode(id="", generation=1, task_id="", messages=[said], success=True, reward=reward)
        for text, reward in zip("xxy", (1, 0, 0), strict=True)
        for said in [Message(role="assistant", content=text)]
    ]
    weighed = objectives.setpo(Objective(), lambda _: vectors).advantages(group)
    assert weighed == pytest.approx(advantages.grpo([1, 0, 0]) + 0.05 * bonus, abs=1e-6)


@pytest.mark.parametrize("rewards", [[0] * 4, [1] * 4, [0.2] * 7, [1]])
def test_equal_rewards_give_no_advantage(rewards):
    assert not advantages.grpo(rewards).any()
    assert not advantages.maxrl([bool(reward) for reward in rewards]).any()


@pytest.mark.parametrize(("temperature", "moved"), [(1.0, False), (0.7, True)])
def test_grpo_gives_trls_advantages_loss_and_gradients(base, tmp_path, temperature, moved):
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    rewards = [1.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.0]
    config = GRPOConfig(
        tmp_path,
        use_cpu=True,
        bf16=False,
        num_generations=4,
        per_device_train_batch_size=12,
        max_completion_length=6,
        temperature=temperature,
        epsilon_high=CLIP[1],
        gradient_checkpointing=False,
    )
    prompts = [{"prompt": text} for text in ("a b", "c d e a", "a") for _ in range(4)]
    model, data = load_model(base).train(), Dataset.from_list(prompts)
    trainer = GRPOTrainer(
        model,
        lambda **_: rewards,
        config,
        train_dataset=data,
        processing_class=load_tokenizer(base),
    )
    trainer.current_gradient_accumulation_steps = 1
    batch = trainer._generate_and_score_completions(prompts)
    sides = [
        [
            tuple(ids[mask.bool()].tolist())
            for ids, mask in zip(batch[f"{side}_ids"], batch[f"{side}_mask"], strict=True)
        ]
        for side in ("prompt", "completion")
    ]
    rows, old = list(map(TokenizedRow, *sides)), {}
    if moved:  # so far that some ratios are clipped
        for own, values in zip(rows, row_logprobs(model, rows, [temperature] * 12), strict=True):
            old[own] = values.detach() + torch.linspace(-0.6, 0.6, len(values))
        batch["old_per_token_logps"] = torch.nn.utils.rnn.pad_sequence([old[r] for r in rows], True)
    theirs = trainer._compute_loss(model, batch)
    ours = np.concatenate([advantages.grpo(rewards[start : start + 4]) for start in (0, 4, 8)])
    made = losses.policy_terms(rows, ours.tolist(), CLIP, 1.0, temperature, old.get)
    packs = packed([term.row for term in made], pack_tokens=16)
    loss = sum(losses.summed_loss(model, [made[n] for n in pack]) for pack in packs)
    assert ours == pytest.approx(batch["advantages"].numpy(), abs=1e-5)
    assert loss.item() == pytest.approx(theirs.item(), abs=1e-5)
    gradients = [torch.autograd.grad(each, list(model.parameters())) for each in (loss, theirs)]
    assert max(gradient.abs().max() for gradient in gradients[0]) > 0.01
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def loop_of(base, method, start=None, world=Openings, **settings):
    rl = RlSettings(**{"prompts": 4, "learning_rate": 0.01} | settings)
    training = TrainingSettings(gradient_checkpointing=rl.weights == "full")
    learner = Learner(
        trainable(base, start, training, rl.weights == "full", 0),
        training,
        rl.learning_rate,
        weight_decay=rl.weight_decay,
    )
    sampling = SamplingSettings(temperature=1, max_new_tokens=6)
    agent = Agent(LocalPolicy(learner.model, load_tokenizer(base), sampling, None))
    posed = world(WorldSettings(), None)
    return RlTrainer(learner, agent, posed, posed.training_states(0), method, rl, 1.0, 0)


def trained(loop, steps):
    for number in steps:
        loop.step(number)
    return torch.cat(
        [w.detach().flatten() for w in loop.learner.model.parameters() if w.requires_grad]
    )


def test_elite_replay_at_mu_0_is_grpo_and_otherwise_makes_its_elites_likelier(base):
    loops = [loop_of(base, objectives.RlObjective())]
    loops += [
        loop_of(base, objectives.elite_replay(Objective(mu=mu), ELITES, 0)) for mu in (0, 0.5)
    ]
    grpo, at_0, _ = (trained(loop, range(3)) for loop in loops)
    assert torch.equal(grpo, at_0)
    elite = objectives.tokenized(STORED)
    without, _, replayed = (loop.learner.logprobs([elite], 1.0)[elite].sum() for loop in loops)
    assert replayed > without + 1


@pytest.mark.parametrize(
    "method", [objectives.RlObjective(), objectives.maxrl()], ids=["grpo", "maxrl"]
)
def test_training_raises_success(base, method):
    loop = loop_of(base, method, updates=2)
    rates = [loop.step(number).success_rate for number in range(16)]
    assert np.mean(rates[-4:]) > np.mean(rates[:2]) + 0.25


@pytest.mark.parametrize("right", [False, True])
def test_flat_groups_are_counted_and_change_nothing(base, right):
    class Flat(Openings):
        def check(self, task, reply):
            return right

    loop = loop_of(base, objectives.RlObjective(), world=Flat)
    loop.agent.policy._end_ids = list(range(8))  # so that none is cut off
    before, step = trained(loop, []), loop.step(0)
    assert (step.flat_groups, step.loss, step.success_rate) == (4, 0, right)
    assert torch.equal(before, trained(loop, []))


def test_the_learning_rate_warms_up_and_weights_decay_even_with_no_gradient(base):
    no_loss = objectives.RlObjective(share=0)
    loop = loop_of(base, no_loss, weights="full", warmup_steps=2, weight_decay=1)
    norms = [trained(loop, steps).norm().item() for steps in ([], [0], [1], [2])]
    assert 1 - np.divide(norms[1:], norms[:-1]) == pytest.approx([0.005, 0.01, 0.01], abs=1e-5)


def test_resuming_holds_neither_the_base_model_nor_the_state_file_in_memory(base, tmp_path):
    learner = loop_of(base, objectives.RlObjective(), weights="full").learner
    learner.save_model(tmp_path / "checkpoint", base)
    learner.state.save(tmp_path / "optimiser.pt")
    with (
        patch.object(AutoModelForCausalLM, "from_pretrained") as read_model,
        patch("torch.load", wraps=torch.load) as read_state,
    ):
        load_model(base, tmp_path / "checkpoint")
        learner.state.load(tmp_path / "optimiser.pt")
    assert [call.args for call in read_model.call_args_list] == [(tmp_path / "checkpoint",)]
    assert read_state.call_args.kwargs["mmap"]


def test_dph_f_leaves_preserved_tasks_unattempted(base):
    plain = loop_of(base, objectives.RlObjective())
    names = [plain.world.task(state).id for state in plain.states]
    loop = loop_of(base, objectives.dph_f(Objective(), dict.fromkeys(names[1:], STORED), 0))
    assert {loop.world.task(state).id for state in loop.states_of(0)} == {names[0]}
    assert len(loop.objective.stored(0, 0, 1)) == 8


@pytest.mark.parametrize("weights", ["lora", "full"])
def test_a_checkpoint_goes_on_as_an_unbroken_run_does(base, tmp_path, weights):
    method = objectives.elite_replay(Objective(), ELITES, 0)
    first = loop_of(base, method, weights=weights)
    trained(first, range(2))
    first.learner.save_model(tmp_path / "checkpoint", base)
    first.learner.state.save(tmp_path / "optimiser.pt")
    resumed, fresh = (loop_of(base, method, tmp_path / "checkpoint", weights=weights) for _ in "ab")
    resumed.learner.state.load(tmp_path / "optimiser.pt")
    unbroken = trained(first, range(2, 4))
    assert torch.equal(unbroken, trained(resumed, range(2, 4)))
    assert not torch.equal(unbroken, trained(fresh, range(2, 4)))


def test_a_cut_checkpoint_an_empty_archive_and_a_wrong_function_are_explained(base, tmp_path):
    loop = loop_of(base, objectives.custom("statistics.mean"))
    with pytest.raises(WinnowError, match="a finite number for each reward"):
        loop.step(0)
    (tmp_path / "optimiser.pt").write_bytes(b"PK")
    with pytest.raises(WinnowError, match=r"optimiser\.pt is not whole"):
        loop.learner.state.load(tmp_path / "optimiser.pt")
    with pytest.raises(WinnowError, match="nothing to replay"):
        objectives.elite_replay(Objective(), [], 0)
