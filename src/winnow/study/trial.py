"""A short timed trial of a study's model, on its own prompts."""

import gc
import logging
import resource
import sys
import time
from collections.abc import Callable, Sequence
from itertools import takewhile
from random import Random
from statistics import fmean
from typing import Any

import numpy as np
import torch

from winnow.config.settings import Study
from winnow.model import loading
from winnow.model.chat import end_ids, prompt_text, token_ids
from winnow.model.policy import SampleRequest
from winnow.model.sampling.local import LocalPolicy
from winnow.model.sampling.sampler import PromptGroup, SampledSequence, sample
from winnow.model.training.packing import Pack, TokenizedRow
from winnow.records import State
from winnow.rl.learner import Learner, trainable
from winnow.rl.losses import elite_replay_terms
from winnow.rollout.execute import play
from winnow.study.workload import Trial
from winnow.util.arrays import Array
from winnow.worlds import TaskWorld, World
from winnow.worlds.registry import benchmark_world, build_world

_REPLIES, _LONGEST_SAMPLED, _PASSES = 8, 48, 4
# The prompts, the attempts at each, and the most tokens of a pack that each device is tried with.
_SIZES = {"cpu": (2, 24, 512), "cuda": (8, 32, sys.maxsize)}


def jobs_side_by_side(study: Study) -> int:
    """Two jobs share a CPU's cores. On GPUs, the estimate is for a single one."""
    return min(2, torch.get_num_threads()) if loading.pick_device(study.model) == "cpu" else 1


def run_trial(study: Study) -> Trial:
    """Time the model with the share of the cores that a job will have."""
    threads = torch.get_num_threads()
    torch.set_num_threads(threads // jobs_side_by_side(study))
    try:
        return _measured(study)
    finally:
        torch.set_num_threads(threads)


def _measured(study: Study) -> Trial:
    world, seed = build_world(study.world, study.sandbox), study.seeds[0]
    device, loaded = loading.pick_device(study.model), list[LocalPolicy]()
    few, attempts, most_tokens = _SIZES[device]
    loading.load_tokenizer(study.model)  # so that imports are not timed
    seconds = {"load": _timed(lambda: loaded.append(LocalPolicy.load(study.model, study.sampling)))}
    policy, states = loaded.pop(), world.initial_states(seed)[:64]
    tokenizer, shares_prompts = policy.tokenizer, loading.supports_tree_attention(policy.model)
    tasks = map(world.task, states)
    prompts = [token_ids(tokenizer, prompt_text(tokenizer, t.messages, t.prefill)) for t in tasks]
    replies, length = _typical_replies(study, world, states[0], policy)
    play(world, replies[0][0], [replies[0][1]])  # which may start the sandbox
    seconds["episode"] = np.mean([_timed(play, world, s, [reply]) for s, reply in replies], 0)
    seconds |= _sampling(policy, prompts[:few], attempts)
    del policy
    gc.collect()
    rows = _pack(prompts, round(length), min(most_tokens, study.training.pack_tokens), tokenizer)
    seconds["trained_token"], weights = _training(study, rows, shares_prompts)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    on_the_gpu = torch.cuda.max_memory_allocated() if device == "cuda" else 0
    opening = takewhile(lambda column: len(set(column)) == 1, zip(*prompts, strict=False))
    return Trial(
        wall={unit: max(0, both[0]) for unit, both in seconds.items()},
        cpu={unit: max(0, both[1]) for unit, both in seconds.items()},
        prompt_tokens=fmean(map(len, prompts)),
        opening_tokens=len(list(opening)) if prompts[1:] else 0,
        reply_tokens=length,
        shares_prompts=shares_prompts,
        niches=len(world.families),
        tasks=len(world.training_states(seed) if isinstance(world, TaskWorld) else states),
        benchmarks={
            name: len(benchmark_world(name, it, study.sandbox).evaluation_states(0, sys.maxsize))
            for name, it in study.benchmarks.items()
        },
        # A GPU's trained weights pass through the host's memory when they are saved.
        memory_mb=(peak >> (20 if sys.platform == "darwin" else 10))
        + (weights >> 20) * bool(on_the_gpu),
        gpu_memory_mb=on_the_gpu >> 20,
    )


def _timed(work: Callable[..., object], *arguments: Any) -> Array:
    """Return the wall time and the CPU time of a call, with that of its child processes."""

    def clocks() -> Array:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.monotonic(), time.process_time() + sum(children[:2])])

    started = clocks()
    work(*arguments)
    return clocks() - started


def _typical_replies(
    study: Study, world: World, state: State, policy: LocalPolicy
) -> tuple[list[tuple[State, str]], float]:
    """Return some replies with their states, and the mean length that the study's will have.

    A model that gets a warm start will write as it is taught. Any other is sampled briefly, and
    is taken to end a longer reply at the rate at which it ended these.
    """
    most = study.sampling.max_new_tokens
    if study.warm_start.steps or study.rl.warm_start:
        few = study.warm_start.model_copy(update={"prompts": _REPLIES})
        shown = [(s, own[0]) for s, own in world.demonstrations(study.seeds[0], few) if own]
        written = (reply.removeprefix(world.task(s).prefill) for s, reply in shown)
        if lengths := [len(token_ids(policy.tokenizer, text)) + 1 for text in written]:
            return shown, min(most, fmean(lengths))
    task = world.task(state)
    policy.sampling = study.sampling.model_copy(
        update={"max_new_tokens": min(most, _LONGEST_SAMPLED)}
    )
    (sampled,) = policy.sample(
        [SampleRequest(task.messages, range(_REPLIES), task.prefill, task.stop)]
    )
    tokens = sum(len(reply.tokens.reply) for reply in sampled if reply.tokens)
    ended = _REPLIES if most <= _LONGEST_SAMPLED else sum(reply.finished for reply in sampled)
    return [(state, reply.text) for reply in sampled], min(most, tokens / max(1, ended))


def _words(tokenizer: Any) -> list[int]:
    return sorted(set(range(min(1000, len(tokenizer)))) - set(end_ids(tokenizer)))


def _sampling(policy: LocalPolicy, prompts: list[list[int]], attempts: int) -> dict[str, Array]:
    """Tell apart the costs of a prompt's token, of a pass through the model, and of its rows."""
    rng, words = Random(0), _words(policy.tokenizer)

    def timed(rows: int, length: int) -> Array:
        groups = [
            PromptGroup(
                it, [SampledSequence(script=rng.choices(words, k=length)) for _ in range(rows)]
            )
            for it in prompts
        ]
        return _timed(sample, policy.model, groups, [-1], 1.0, length)

    timed(1, 2)
    reading = timed(1, 1)
    narrow = (timed(1, 1 + 2 * _PASSES) - reading) / (2 * _PASSES)
    wide = (timed(attempts, 1 + _PASSES) - reading) / _PASSES
    row = (wide - narrow) / (len(prompts) * (attempts - 1))
    read = _tokens(
        [TokenizedRow(tuple(it), (0,)) for it in prompts],
        loading.supports_tree_attention(policy.model),
    )
    return {"prompt_token": reading / read, "pass": narrow - len(prompts) * row, "reply_token": row}


def _tokens(rows: Sequence[TokenizedRow], shares_prompts: bool) -> int:
    return len(Pack.of(rows).tokens) if shares_prompts else sum(len(row.inputs) for row in rows)


def _pack(prompts: list[list[int]], length: int, room: int, tokenizer: Any) -> list[TokenizedRow]:
    """Fill a pack with random replies, the longest prompts first."""
    rng, words, pack = Random(0), _words(tokenizer), Pack()
    for prompt in sorted(prompts, key=len, reverse=True):
        for _ in range(_REPLIES):
            row = TokenizedRow(tuple(prompt), tuple(rng.choices(words, k=length)))
            if pack.rows and pack.size_with(row) > room:
                return pack.rows
            pack.add(row)
    return pack.rows


def _training(study: Study, rows: list[TokenizedRow], shares_prompts: bool) -> tuple[Array, int]:
    """Return the seconds for a token of a training step, and the bytes of the trained weights."""
    full = study.on_policy and study.rl.weights == "full"
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)  # PEFT imports it for any adapter
    model = trainable(study.model, None, study.training, full, 0)
    mixed_precision = full and loading.pick_dtype(study.model) == "bfloat16"
    learner = Learner(model, study.training, 1e-9, mixed_precision)
    if model.device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
    terms = elite_replay_terms(rows, 1.0)
    learner.update(terms)  # the first also allocates the optimiser's state
    weights = sum(weight.nbytes for weight in model.parameters() if weight.requires_grad)
    return _timed(learner.update, terms) / _tokens(rows, shares_prompts), weights
