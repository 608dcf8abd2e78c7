"""On-policy steps that sample from a mock of vLLM, with a model of random weights."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from mock_vllm import Server, mock_vllm
from safetensors.torch import load_file
from small_world import Openings, small_model

from winnow.config import settings
from winnow.config.layers import read_study
from winnow.errors import WinnowError
from winnow.model.loading import load_tokenizer
from winnow.model.sampling.local import LocalPolicy
from winnow.model.serving.during_training import TrainingServer
from winnow.model.training.packing import TokenizedRow
from winnow.records import Tokens
from winnow.rl.learner import Learner, trainable
from winnow.rl.losses import elite_replay_terms
from winnow.rl.objectives import RlObjective
from winnow.rl.trainer import RlTrainer
from winnow.rollout.agent import Agent

SAMPLING = settings.SamplingSettings(temperature=1, max_new_tokens=6)


class Opening(Openings):
    """Its replies are complete at their first c, so that few run out of tokens."""

    def tasks(self):
        return (task | {"stop": "c"} for task in super().tasks())


@pytest.fixture
def base(tmp_path):
    name = str(small_model(tmp_path / "model"))
    return settings.StartedModel(name=name, device="cpu", dtype="float32")


def learner_of(base, weights):
    training = settings.TrainingSettings()
    return Learner(trainable(base, None, training, weights == "full", 0), training, 0.05)


@pytest.fixture
def started(base, tmp_path, monkeypatch):
    monkeypatch.setattr("winnow.model.serving.canary._TEXTS", 2)
    monkeypatch.setattr("winnow.model.serving.during_training._give_back_memory", lambda: None)

    def start(weights, base=base):
        learner, world = learner_of(base, weights), Opening(settings.WorldSettings(), None)
        both = settings.ServerSettings(kind="vllm"), SAMPLING
        server = TrainingServer(learner.model, base, both, 0, cleanup)
        rl, states = settings.RlSettings(prompts=1, attempts=12), world.training_states(0)
        trainer = RlTrainer(learner, Agent(server.policy), world, states, RlObjective(), rl, 1.0, 0)
        return replace(trainer, sampling=server.awake), *servers.values()

    with mock_vllm(tmp_path, monkeypatch) as servers, ExitStack() as cleanup:
        yield start


@pytest.mark.parametrize("weights", ["lora", "full"])
def test_each_step_samples_from_the_weights_that_the_last_one_left(started, weights):
    trainer, server = started(weights)
    model, probe = trainer.learner.model, torch.tensor([[2, 3, 7]])
    untrained = model(probe).logits
    assert trainer.learner.bytes_to_come > 0
    step = trainer.step(0)
    assert not step.flat_groups and step.entropy > 0
    assert server.asleep and trainer.learner.bytes_to_come == 0
    with trainer.sampling():
        served = server.models[trainer.agent.policy.name](probe).logits
    torch.testing.assert_close(served, model(probe).logits)
    assert (served - untrained).abs().max() > 0.1 and len(server.models) == 1


@pytest.mark.slow
def test_an_adapter_is_served_on_the_warm_start_that_it_is_trained_on(started, base, tmp_path):
    taught = learner_of(base, "lora")
    taught.update(elite_replay_terms([TokenizedRow((2, 7), (4, 0))], 1.0))
    taught.save_model(tmp_path / "start", base)
    trainer, server = started("lora", base.model_copy(update={"start": tmp_path / "start"}))
    probe = torch.tensor([[2, 3, 7]])
    with trainer.sampling():
        served = server.models[trainer.agent.policy.name](probe).logits
    torch.testing.assert_close(served, taught.model(probe).logits, atol=1e-4, rtol=0)


@pytest.mark.slow
def test_full_weights_are_served_in_bfloat16_also_where_they_are_tied(started, base):
    small_model(Path(base.name), tie_word_embeddings=True)
    trainer, server = started("full", base.model_copy(update={"dtype": "bfloat16"}))
    trainer.step(0)
    stored = load_file(server.folder / "model.safetensors")
    assert {weight.dtype for weight in stored.values()} == {torch.bfloat16}
    assert trainer.learner.model.dtype == torch.float32


@pytest.mark.slow
def test_an_adapter_that_loads_and_does_nothing_stops_the_training(started, monkeypatch):
    trainer, _ = started("lora")
    load = Server.load
    monkeypatch.setattr(Server, "load", lambda server, adapter=None: load(server))
    with pytest.raises(WinnowError, match="does not serve the wanted model"):
        for number in range(3):
            trainer.step(number)


def test_the_entropy_of_a_reply_is_the_one_that_winnows_sampler_gives(base):
    learner, tokens = learner_of(base, "full"), Tokens(prompt=[2, 3, 7], reply=[4, 5, 0])
    LocalPolicy(learner.model, load_tokenizer(base), SAMPLING, None).measure([tokens])
    row = TokenizedRow(tuple(tokens.prompt), tuple(tokens.reply))
    assert learner.entropy(row) == pytest.approx(tokens.entropy, abs=1e-3)


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        ("server.kind=transformers", "needs `server.kind: vllm`"),
        ("rl.weights=lora training.four_bit=true", "cannot serve the base"),
    ],
)
def test_a_server_that_cannot_follow_the_training_is_refused(assignments, message):
    with pytest.raises(WinnowError, match=message):
        read_study([Path("paper_elite_replay")], assignments.split())
