"""Models that take no tree mask, such as Qwen3.5, are sampled and trained in padded batches."""

from random import Random

import pytest
import torch
from plain import END, draws, gradients
from tiny import tiny_model

from winnow.model.sampling.sampler import PromptGroup, sample
from winnow.model.training.losses import row_logprobs
from winnow.model.training.packing import TokenizedRow

FAMILIES = {
    "Qwen3_5Text": {},
    "Gemma2": {"sliding_window": 4, "head_dim": 8, "final_logit_softcapping": 2.0},
    "Mamba": {},
}
# Linear attention works on blocks of 64 tokens, so one prompt is longer than that.
PROMPTS = [Random(length).choices(range(1, 12), k=length) for length in (1, 3, 4, 9, 40, 70)]


def passes_through(layer):
    shapes = []
    layer.register_forward_hook(lambda _, inputs, __: shapes.append(tuple(inputs[0].shape)))
    return shapes


@pytest.mark.parametrize("family", FAMILIES)
def test_sampling_across_prompts_equals_sampling_each_attempt_alone(device, family):
    model = tiny_model(device, family, **FAMILIES[family])
    passes = passes_through(model.get_input_embeddings())
    groups = [PromptGroup(prompt, draws([n, n + 9])) for n, prompt in enumerate(PROMPTS)]
    sample(model, groups, [END], 1.0, 6)
    assert passes[0] == (len(PROMPTS), 70) and len(passes) == 6
    for n, group in enumerate(groups):
        for together, alone in zip(group.draws, draws([n, n + 9]), strict=True):
            sample(model, [PromptGroup(group.prompt, [alone])], [END], 1.0, 6)
            assert (together.ids, together.finished) == (alone.ids, alone.finished)
            assert together.logprobs == pytest.approx(alone.logprobs, abs=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_training_across_prompts_equals_training_each_row_alone(device, family):
    model = tiny_model(device, family, **FAMILIES[family])
    rows = [TokenizedRow(tuple(it), reply) for it in PROMPTS for reply in ((5, 6, END), (5, 7))]

    def alone(row):
        logits = model(torch.tensor([row.inputs], device=device)).logits[0, len(row.prompt) - 1 :]
        return logits.log_softmax(1)[range(len(row.reply)), row.reply]

    wanted = torch.cat(list(map(alone, rows)))
    passes = passes_through(model.get_output_embeddings())
    together = torch.cat(row_logprobs(model, rows, [1.0] * len(rows)))
    torch.testing.assert_close(together, wanted, atol=1e-4, rtol=0)
    ours, theirs = gradients(model, together.sum()), gradients(model, wanted.sum())
    assert (ours - theirs).norm() <= 1e-4 * theirs.norm()
    # In mixed precision, each pass through the output layer keeps a copy of its weights.
    assert len(passes) == 3 and sum(shape[1] for shape in passes) == 3 * len(PROMPTS)
