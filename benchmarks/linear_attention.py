"""Sampling and training in batches across prompts, and a prompt at a time, with linear attention.

    python benchmarks/linear_attention.py [--width 64] [--device cuda]

The model has random weights and Qwen3.5's design: three layers of linear attention to each one of
full attention. A CPU is timed by this process's CPU time, and a GPU by the clock.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import torch
from pairs import REPEATS, hardware, seconds
from transformers import AutoModelForCausalLM, Qwen3_5TextConfig

from winnow.config.settings import ModelSettings, TrainingSettings
from winnow.model.sampling.sampler import PromptGroup, SampledSequence, sample
from winnow.model.training.lora import fresh_adapter
from winnow.model.training.losses import loss_of
from winnow.model.training.packing import Pack, TokenizedRow

PROMPTS, VOCABULARY, END = 64, 512, 0


def random_model(width: int, layers: int, device: str) -> Any:
    torch.manual_seed(0)
    head = min(128, width // 4)
    heads = width // head
    config = Qwen3_5TextConfig(
        vocab_size=VOCABULARY,
        hidden_size=width,
        intermediate_size=3 * width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=heads // 4,
        head_dim=head,
        linear_num_key_heads=heads // 2,
        linear_num_value_heads=heads,
        linear_key_head_dim=head,
        linear_value_head_dim=head,
    )
    return AutoModelForCausalLM.from_config(config, dtype=torch.float32).to(device).eval()


def sampled(model: Any, prompts: list[list[int]], length: int, size: int) -> list[list[int]]:
    """Sample one reply to each prompt, as the search does, in batches of `size`."""
    groups = [PromptGroup(it, [SampledSequence(Random(n))]) for n, it in enumerate(prompts)]
    for start in range(0, len(groups), size):
        sample(model, groups[start : start + size], [END], 1.0, length)
    return [group.draws[0].ids for group in groups]


def gradient(model: Any, rows: Sequence[TokenizedRow], size: int) -> torch.Tensor:
    model.zero_grad()
    for start in range(0, len(rows), size):
        loss_of(model, Pack.of(rows[start : start + size]), "sft").backward()
    return torch.cat(
        [weight.grad.flatten() for weight in model.parameters() if weight.requires_grad]
    )


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def compared(work: Callable[[int], object], device: str) -> dict[str, Any]:
    clock = cpu_seconds if device == "cpu" else seconds
    times = [(clock(lambda: work(PROMPTS)), clock(lambda: work(1))) for _ in range(REPEATS)]
    ratios = [alone / batched for batched, alone in times]
    return {
        "batched_seconds": round(statistics.median(pair[0] for pair in times), 3),
        "unbatched_seconds": round(statistics.median(pair[1] for pair in times), 3),
        "ratio": round(statistics.median(ratios), 1),
        "spread": [round(min(ratios), 1), round(max(ratios), 1)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=64, help="the hidden size")
    parser.add_argument("--layers", type=int, default=4)
    parser.add_argument("--prompt-tokens", type=int, default=40, help="of the longest prompt")
    parser.add_argument("--reply-tokens", type=int, default=24)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    asked = parser.parse_args()
    model, rng = random_model(asked.width, asked.layers, asked.device), Random(0)
    lengths = (rng.randint(asked.prompt_tokens // 2, asked.prompt_tokens) for _ in range(PROMPTS))
    prompts = [rng.choices(range(1, VOCABULARY), k=length) for length in lengths]
    replies, alone = (sampled(model, prompts, asked.reply_tokens, size) for size in (PROMPTS, 1))
    rows = [TokenizedRow(tuple(p), tuple(r)) for p, r in zip(prompts, replies, strict=True)]
    batched, unbatched = gradient(model, rows, PROMPTS), gradient(model, rows, 1)
    result = {
        "settings": vars(asked),
        "parameters": model.num_parameters(),
        "hardware": hardware(ModelSettings(device=asked.device, dtype="float32")),
        "equal_replies": sum(one == other for one, other in zip(replies, alone, strict=True)),
        "relative_gradient_error": float((batched - unbatched).norm() / unbatched.norm()),
        "sampling": compared(
            lambda size: sampled(model, prompts, asked.reply_tokens, size), asked.device
        ),
        "training_full_weights": compared(lambda size: gradient(model, rows, size), asked.device),
    }
    adapted = fresh_adapter(model, TrainingSettings(), seed=0)
    result["training_lora"] = compared(lambda size: gradient(adapted, rows, size), asked.device)
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
