"""A study with a warm start, on a model of random weights."""

import pytest
import torch
from checkout import RESULTS, RUN
from peft import PeftModel
from small_world import small_checkout
from transformers import AutoModelForCausalLM

from winnow.records import Episode, read_records

pytestmark = pytest.mark.study
STUDY = {
    "name": "smoke",
    "generations": 2,
    "lineages": {"miri": {"retention": "all"}},
    "model": {"name": "model", "dtype": "float32"},
    "warm_start": {"steps": 30, "learning_rate": 0.01},
    "world": {"kind": "own.Openings", "hosts": 4},
    "sampling": {"temperature": 1, "max_new_tokens": 6},
    "rollout": {"rounds": 1, "attempts": 8, "first_attempts": 8},
    "rehearsal": {"share": 0},
    "training": {"steps": 3, "learning_rate": 0.01},
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    checkout = small_checkout(tmp_path_factory.mktemp("warm"), STUDY)
    checkout.study("--", f"{RUN}/generation_02/episodes.jsonl")
    return checkout


@pytest.mark.parametrize("generation", [1, 2])
def test_each_generation_acts_with_the_warm_start_merged_under_its_own_adapter(study, generation):
    folder = study.folder / RUN / f"generation_0{generation}"
    tokens = read_records(folder / "episodes.jsonl", Episode)[0].turns[0].tokens

    def first_logprob(*adapters):
        model = AutoModelForCausalLM.from_pretrained(study.folder / "model")
        for adapter in adapters:
            model = PeftModel.from_pretrained(model, adapter).merge_and_unload()
        logits = model(torch.tensor([tokens.prompt])).logits[0, -1]
        return pytest.approx(logits.log_softmax(0)[tokens.reply[0]].item(), abs=1e-3)

    start, own = folder.parents[1] / "warm_start", [folder / "adapter"] * (generation > 1)
    assert tokens.logprobs[0] == first_logprob(start, *own)
    assert tokens.logprobs[0] != first_logprob(*own)


@pytest.mark.slow
def test_the_warm_start_is_declared_wherever_results_are_shown(study):
    assert "warm start of 30 steps" in study.study()
    assert "warm start of 30 steps" in (study.folder / RESULTS / "report.html").read_text()
