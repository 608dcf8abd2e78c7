"""The gradient of the same rows, from packs and from padded batches."""

from collections.abc import Callable
from random import Random

import torch
from torch.nn.utils.rnn import pad_sequence

from winnow.config import Study
from winnow.policy.loading import load_model
from winnow.records import TrainingRow
from winnow.training.lora import fresh_adapter
from winnow.training.objectives import sft_loss
from winnow.training.packing import Example, epoch, examples

PROMPTS = 10
PEER_BATCH = 4


def training_pair(
    study: Study, rows: list[TrainingRow]
) -> tuple[Callable[[], object], Callable[[], object], str]:
    usable = examples(rows, study.training.pack_tokens)
    prompts = sorted({row.prompt for row in usable})
    chosen = Random(0).sample(prompts, min(PROMPTS, len(prompts)))
    # Sorted by length, so that the peer pads as little as it can.
    work = sorted((row for row in usable if row.prompt in chosen), key=lambda r: len(r.inputs))
    model = fresh_adapter(load_model(study.model), study.training, seed=0)

    def packed() -> None:
        for pack in epoch(work, study.training.pack_tokens, Random(0)):
            sft_loss(model, pack).backward()

    def padded(sequences: list[tuple[int, ...]], filler: int) -> torch.Tensor:
        tensors = [torch.tensor(sequence) for sequence in sequences]
        return pad_sequence(tensors, batch_first=True, padding_value=filler).to(model.device)

    def plain() -> None:
        for start in range(0, len(work), PEER_BATCH):
            batch: list[Example] = work[start : start + PEER_BATCH]
            model(
                input_ids=padded([row.prompt + row.reply for row in batch], 0),
                attention_mask=padded([(1,) * len(row.prompt + row.reply) for row in batch], 0),
                labels=padded([(-100,) * len(row.prompt) + row.reply for row in batch], -100),
                use_cache=False,
            ).loss.backward()

    return packed, plain, f"{len(work)} rows on {len(chosen)} prompts"
