"""The plain ways to train and to sample, which winnow's must agree with."""

from random import Random
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import torch

from winnow.model.sampling import sampler
from winnow.model.sampling.sampler import PromptGroup, SampledSequence, sample
from winnow.model.training.lora import fresh_adapter
from winnow.model.training.losses import loss_of
from winnow.model.training.packing import TokenizedRow, epoch

END = 0  # and the pad token too
ROWS = [
    TokenizedRow((1, 2, 3, 4), (5, 6, END)),
    TokenizedRow((1, 2, 3, 4), (5, 6, END)),
    TokenizedRow((1, 2, 3, 4), (5, 7, 8, 9, END), weight=3),
    TokenizedRow((1, 2, 3, 4), (9, 9)),  # cut off
    TokenizedRow((1, 2, 7), (END,)),
    TokenizedRow((1, 2, 3, 4, 5), (6, 1, END)),  # its prompt runs into another row's reply
    TokenizedRow((8,), (1, 2, END)),
]
PROMPTS = [[1, 2, 3, 4, 5, 6, 7], [1, 2, 3, 9], [1, 2, 8, 8, 8, 8, 8, 8, 8, 8, 3], [1, 2, 3, 9]]


def training(**changes):
    """Stands in for TrainingSettings, which needs pydantic."""
    sizes = {"steps": 24, "epochs": None, "pack_tokens": 384, "packs_per_step": 1, "rank": 8}
    rest = {"learning_rate": 1.5e-3, "alpha": 16, "loss": "sft", "anchor": 0.05}
    return SimpleNamespace(**sizes | rest | {"gradient_checkpointing": False} | changes)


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


def adapted(base, **changes):
    """With B away from zero, or else A would get no gradient to compare."""
    model = fresh_adapter(base, training(**changes), seed=0)
    for name, weight in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.02)
    return model


def assert_same_as_plain(model, rows, pack_tokens):
    packs = list(epoch(rows, pack_tokens, Random(0)))
    packed = sum(loss_of(model, pack, "sft") for pack in packs) / sum(pack.weight for pack in packs)
    plain = plain_loss(model, rows)
    assert packed.item() == pytest.approx(plain.item(), rel=1e-4)
    ours, theirs = gradients(model, packed), gradients(model, plain)
    assert (ours - theirs).norm() <= 1e-4 * theirs.norm()


def draws(seeds):
    return [SampledSequence(Random(seed)) for seed in seeds]


def worst_logit_gap(model, prompts, attempts, length, end=END):
    """Against the same tokens decoded one at a time, alone, with transformers' own cache."""
    groups = [
        PromptGroup(p, draws(range(n * 99, n * 99 + attempts))) for n, p in enumerate(prompts)
    ]
    seen = {id(draw): [] for group in groups for draw in group.draws}

    add_tokens = sampler._add_tokens

    def keep(branches, logits, *rest):
        for (_, sharing), row in zip(branches, logits, strict=True):
            for draw in sharing:
                seen[id(draw)].append(row)
        add_tokens(branches, logits, *rest)

    with patch.object(sampler, "_add_tokens", keep):
        sample(model, groups, [end], 1.0, length)
    gap = 0.0
    for group in groups:
        for draw in group.draws:
            script = [*group.prompt, *draw.ids]
            plain = model.generate(
                torch.tensor([group.prompt], device=model.device),
                max_new_tokens=len(draw.ids),
                prefix_allowed_tokens_fn=lambda _, ids, script=script: [script[len(ids)]],
                output_logits=True,
                return_dict_in_generate=True,
            )
            difference = torch.cat(plain.logits) - torch.stack(seen[id(draw)])
            gap = max(gap, float(difference.abs().max()))
    return gap, groups
