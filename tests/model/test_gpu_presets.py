"""What the presets for a GPU depend on, as far as it can be tested without one."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from small_world import small_model
from tiny import run_out_of_memory, tiny_model

from winnow.config.layers import read_study
from winnow.config.settings import EmbedderSettings, ModelSettings, SamplingSettings
from winnow.diagnosis.diversity.encoders import SentenceTransformersEncoder
from winnow.errors import WinnowError
from winnow.model.loading import load_tokenizer, pick_device
from winnow.model.policy import SampleRequest
from winnow.model.sampling.local import LocalPolicy
from winnow.records import Message
from winnow.records.study import Pin
from winnow.study.stages._model import model_of


@pytest.fixture
def old_driver(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")


@pytest.mark.parametrize("preset", ["paper_elite_replay", "paper_retention"])
def test_a_preset_for_a_gpu_never_takes_the_cpu(old_driver, preset):
    with pytest.raises(WinnowError, match="needs a driver for CUDA 13"):
        pick_device(read_study([Path(preset)]).study.model)


def test_a_gpu_that_torch_cannot_use_is_reported(old_driver, caplog):
    job = SimpleNamespace(
        pin=lambda _: Pin(name="m", revision="r"),
        settings=SimpleNamespace(model=ModelSettings(dtype="float32")),
        input_list=lambda _: [],
        facts={},
    )
    assert model_of(job).device == "cpu" and "the model runs on the CPU" in caplog.text


def test_an_embedder_that_is_stored_in_bfloat16_runs_in_float32(tmp_path):
    small_model(tmp_path)
    tiny_model().to(torch.bfloat16).save_pretrained(tmp_path)
    model = SentenceTransformersEncoder(EmbedderSettings(name=str(tmp_path)))._model
    assert {weight.dtype for weight in model.parameters()} == {torch.float32}


def test_long_prompts_share_a_padded_batch_which_shrinks_to_fit(tmp_path):
    tokenizer = load_tokenizer(ModelSettings(name=str(small_model(tmp_path))))
    model, rows = tiny_model(family="Qwen3_5Text", vocab_size=len(tokenizer)), []
    model.lm_head.register_forward_hook(lambda _, inputs, __: rows.append(len(inputs[0])))
    policy = LocalPolicy(model, tokenizer, SamplingSettings(max_new_tokens=2), None)
    requests = [
        SampleRequest([Message(role="user", content="a b " * (130 + n))], [n, n + 99])
        for n in range(16)
    ]
    together = [[reply.text for reply in group] for group in policy.sample(requests)]
    assert rows[0] == 16
    run_out_of_memory(model, 1000)
    assert [[reply.text for reply in group] for group in policy.sample(requests)] == together
