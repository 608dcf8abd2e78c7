"""What `winnow doctor` checks. Each check says what it found, or raises what to do about it."""

import os
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil
import torch

from winnow.config.settings import Study
from winnow.diagnosis.diversity.embedding import Embedder
from winnow.errors import WinnowError
from winnow.model import loading
from winnow.model.chat import prompt_text, token_ids
from winnow.rl.tree_labeler import TreeLabeler
from winnow.rollout.dialogue import most_replies
from winnow.rollout.execute import play, play_all
from winnow.sandbox.python_tests import failure_of
from winnow.sandbox.registry import sandbox_of
from winnow.study import quick_checks
from winnow.study.gpus import visible_gpus
from winnow.study.launch import plan_of
from winnow.study.lineages import LineageTree
from winnow.study.model_size import skeleton, weight_bytes
from winnow.study.progress import duration
from winnow.study.trial import jobs_side_by_side, run_trial
from winnow.study.workload import LabelerSize, Trial, Workload, time_in_all, trial_file
from winnow.util import datasets
from winnow.util.files import replacing
from winnow.util.hub import model_folder
from winnow.worlds import TaskWorld, World
from winnow.worlds.registry import benchmark_world, build_world
from winnow.worlds.task_world import Row, messages_of

_FAILURES_SHOWN = 10
_GB = 1e9
_BYTES_OF_A_TRAINED_WEIGHT = 16  # with its gradient and AdamW's two moments
_PEAK_OF_A_SEARCH = 1.4  # its memory over its two models' weights, as measured with the defaults
_BYTES_OF_A_TOKEN = 12  # in an episode's file: its id, and its text


def _sandbox(study: Study) -> str:
    runs_python = study.humaneval.problems or study.world.kind != "disk"
    try:
        sandbox = sandbox_of(study.sandbox)
    except WinnowError:
        if study.world.kind == "tasks" and not study.humaneval.problems and not _has_tests(study):
            return f"{study.sandbox.kind} does not start, but these tasks run no code"
        raise
    if runs_python and (failure := failure_of(sandbox, "def one(): return 1", "assert one() == 1")):
        raise WinnowError(f"A trial of Python failed: {failure}. Raise the limits under `sandbox`.")
    return f"{study.sandbox.kind} runs {'Python' if runs_python else 'a command'}"


def _has_tests(study: Study) -> bool:
    return any(task.get("tests") for task in _built(study).tasks())


def _built(study: Study) -> Any:
    return build_world(study.world, study.sandbox)


def _world(study: Study) -> str:
    world, seed = _built(study), study.seeds[0]
    live = world.initial_states(seed)
    unseen = world.evaluation_states(seed, study.evaluation.hosts_per_niche)
    if (played := play(world, live[0], [""])).error:
        raise WinnowError(f"An empty reply could not be judged: {played.outcome.reason}")
    if played.outcome.success:
        raise WinnowError(f"An empty reply succeeds at {world.task(live[0]).id}. Mend the check.")
    checked = checked_solutions(study, world)
    if study.rl.warm_start and not any(state["task"].get("solutions") for state in live):
        raise WinnowError("rl.warm_start needs tasks with `solutions`. Add them, or set it to 0.")
    shown = world.demonstrations(seed, study.warm_start) if study.warm_start.steps else None
    if shown is not None and not any(replies for _, replies in shown):
        raise WinnowError("warm_start needs tasks with `solutions`, or a world's `demonstrations`.")
    tokenizer, tasks = loading.load_tokenizer(study.model), map(world.task, [*live, *unseen])
    longest = max(len(token_ids(tokenizer, prompt_text(tokenizer, t.messages))) for t in tasks)
    # Supervised training drops a row that is longer than a pack. An objective trains on it alone.
    drops_long_rows = not study.on_policy or study.rl.warm_start
    sizes = {
        "training.pack_tokens": (longest + 1, drops_long_rows and study.training.pack_tokens),
        "agent.tokens": (longest + study.sampling.max_new_tokens, study.agent.tokens),
    }
    for name, (needed, limit) in sizes.items():
        if limit and needed > limit:
            raise WinnowError(f"A prompt and its reply need {needed} tokens. Raise {name}.")
    found = f"{len(live)} live and {len(unseen)} unseen, of {len(world.families)} task types"
    found += f"; prompts of up to {longest} tokens"
    return f"{found}; all {checked} solutions pass" if checked else found


def checked_solutions(study: Study, world: World) -> int:
    """Judge each task's own solutions within the study's limits, and count them if all pass."""
    tasks = world.tasks() if isinstance(world, TaskWorld) and not _is_public(study) else ()
    jobs = [({"task": task}, [reply]) for task in tasks for reply in task.get("solutions") or ()]
    failures = [
        f"{_name_of(state['task'])}: {played.outcome.reason}"
        for (state, _), played in zip(jobs, play_all(world, jobs), strict=True)
        if not played.outcome.success
    ]
    if failures:
        listed = "\n".join(failures[:_FAILURES_SHOWN])
        raise WinnowError(
            f"{len(failures)} of {len(jobs)} solutions fail their own task's check, such as:\n"
            f"{listed}\nMend the check or the solution, or raise the limits under `sandbox`."
        )
    return len(jobs)


def _is_public(study: Study) -> bool:
    """Whether the tasks are a public set's, whose solutions the user cannot mend."""
    world = study.world
    return world.kind == "math" or (
        world.kind == "sql" and world.options.get("data", "own") != "own"
    )


def _name_of(task: Row) -> str:
    has_id = task.get("id") is not None
    return str(task["id"]) if has_id else repr((messages_of(task)[-1].content or "")[:60])


def _model(study: Study) -> str:
    loading.load_tokenizer(study.model)
    if study.training.four_bit:
        loading.need_bitsandbytes()
    model = skeleton(study.model, "model.name")
    slower = (
        ""
        if loading.supports_tree_attention(model)
        else "; its attention cannot share prompts: slower"
    )
    return f"{study.model.name}, {model.num_parameters() / 1e6:,.0f}M parameters{slower}"


def _embedder(study: Study) -> str:
    return f"{study.embedder.name}, {len(Embedder(study.embedder).encode(['rm'])['rm'])} dimensions"


def _device(study: Study) -> str:
    device, dtype = loading.pick_device(study.model), loading.pick_dtype(study.model)
    if device == "cuda":
        found = f"{len(visible_gpus()) or 1} of {torch.cuda.get_device_name()}"
    else:
        found = f"{os.cpu_count()} CPU cores"
    free = _free_bytes(study)
    found += f" in {dtype}, with {free / _GB:.0f} GB free"
    if (needed := weight_bytes(study.model)) > free:
        raise WinnowError(f"{found}, and the weights take {needed / _GB:.0f}. Use a smaller model.")
    trained = _BYTES_OF_A_TRAINED_WEIGHT * skeleton(study.model, "model.name").num_parameters()
    if study.rl.weights == "full" and trained > free:
        raise WinnowError(f"{found}, and training takes {trained / _GB:.0f}. Use rl.weights: lora.")
    return found


def _free_bytes(study: Study) -> int:
    on_a_gpu = loading.pick_device(study.model) == "cuda"
    return int(torch.cuda.mem_get_info()[0] if on_a_gpu else psutil.virtual_memory().available)


def _labeler_size(study: Study) -> LabelerSize:
    size = weight_bytes(study.labeler.beside(study.model), "labeler.name")
    return LabelerSize(megabytes=size / 1e6, times_the_policy=size / weight_bytes(study.model))


def _labeler(study: Study) -> str:
    labeler = study.labeler
    if not study.archives:
        return "none is needed"
    _built(study).features("")
    if labeler.kind == "parse_tree":
        TreeLabeler(_built(study))
    elif not labeler.url:
        model_folder(labeler.name, labeler.revision, "labeler.name")
        loading.load_tokenizer(labeler.beside(study.model))
    if labeler.is_loaded_by_the_search:
        own = weight_bytes(labeler.beside(study.model), "labeler.name")
        needed = _PEAK_OF_A_SEARCH * (own + weight_bytes(study.model))
        if needed > (free := _free_bytes(study)) and _has_a_search_due(study):
            raise WinnowError(
                f"A search with {labeler.name} takes about {needed / _GB:.1f} GB, and "
                f"{free / _GB:.1f} GB are free. Set `labeler.kind: parse_tree`, serve the labeler "
                "at a `labeler.url`, or give a smaller `labeler.name`."
            )
    return quick_checks.labeler(study, _can_use_conda(study))


def _has_a_search_due(study: Study) -> bool:
    return any(job.module == "search" for job in plan_of(study).due)


def _server(study: Study) -> str:
    return quick_checks.server(study, _can_use_conda(study))


def _can_use_conda(study: Study) -> bool:
    return study.server.kind == "vllm" and not study.server.url and bool(shutil.which("conda"))


def _data(study: Study) -> str:
    found = list(datasets.fetch(study))
    for name, settings in study.benchmarks.items():
        world = benchmark_world(name, settings, study.sandbox)
        usable = len(world.evaluation_states(0, sys.maxsize))
        found.append(f"{name} ({usable} questions, and {len(world.left_out)} left out)")
    return ", ".join(found) or "none is needed"


def _disk(study: Study) -> str:
    """A rough estimate of adapters and episodes, twice over for DVC's copy."""
    layers = skeleton(study.model, "model.name").get_decoder().modules()
    sides = sum(m.in_features + m.out_features for m in layers if isinstance(m, torch.nn.Linear))
    rollout = study.rollout
    episodes = rollout.episodes or rollout.rounds * rollout.attempts * study.world.hosts
    unseen = len(study.world.regrowth) * study.evaluation.hosts_per_niche
    turns = most_replies(study.agent)
    tokens = (episodes + unseen * study.evaluation.attempts) * turns * study.training.pack_tokens
    models = len({generation.folder for generation in LineageTree(study).folders()})
    full = study.rl.weights == "full"
    weights = (
        skeleton(study.model, "model.name").num_parameters()
        if full
        else study.training.rank * sides
    )
    copies = 3 if any(it.objective for it in study.lineages.values()) else 1  # with AdamW's two
    needs = {Path.cwd(): 2 * models * (4 * copies * weights + _BYTES_OF_A_TOKEN * tokens)}
    if study.server.kind in ("transformers", "other") and not study.server.url:
        scratch = Path(tempfile.gettempdir())  # for the merged model
        needs[scratch] = needs.get(scratch, 0) + weight_bytes(study.model)
    found = []
    for folder, needed in needs.items():
        free = shutil.disk_usage(folder).free
        found.append(f"{folder} has {free / _GB:.1f} GB free, and needs about {needed / _GB:.1f}")
        if free < needed or not os.access(folder, os.W_OK):
            raise WinnowError(f"{found[-1]}. Use a folder with room that you may write to.")
    return "\n".join(found)


def _shares(jobs: list[tuple[str, float]]) -> str:
    """Name the three rules whose jobs take the most seconds, each with its share."""
    seconds = defaultdict[str, float](float)
    for rule, own in jobs:
        seconds[rule] += own
    total, longest = sum(seconds.values()), sorted(seconds, key=lambda rule: -seconds[rule])[:3]
    return ", ".join(f"{rule} {seconds[rule] / total:.0%}" for rule in longest)


def estimate(study: Study) -> str:
    """Time a short trial, store it for a cluster's requests, and price the jobs that are due."""
    if not (jobs := plan_of(study).due):
        return "the study is finished"
    tree, trials = LineageTree(study), dict[Path, Trial]()
    priced, cpu_seconds, memory_mb = list[tuple[str, float]](), 0.0, 0.0
    for job in jobs:
        lineage = tree.maker(job.lineage, job.generation) or job.variant.removeprefix(".")
        own = tree.settings(lineage)
        if (file := trial_file(own)) not in trials:
            trials[file] = run_trial(own)
        if job.module == "search" and own.labeler.is_loaded_by_the_search:
            trials[file].labelers[own.labeler.name] = _labeler_size(own)
        work = Workload(trials[file], own, job.rule, job.generation)
        priced.append((job.rule, work.seconds(trials[file].wall)))
        cpu_seconds += work.seconds(trials[file].cpu)
        memory_mb = max(memory_mb, work.memory_mb)
    for file, trial in trials.items():
        with replacing(file) as draft:
            draft.write_text(trial.model_dump_json(), encoding="utf-8")
    together = jobs_side_by_side(study)
    total, at_a_time = time_in_all(priced, together), "two" if together == 2 else "one"
    found = [
        f"about {duration(total)} for {len(jobs)} jobs, {at_a_time} at a time: {_shares(priced)}"
    ]
    if on_the_gpu := max(trial.gpu_memory_mb for trial in trials.values()):
        found.append(f"a training step takes {on_the_gpu / 1000:.1f} GB of GPU memory")
    else:
        memory = memory_mb / 1000
        found.append(f"that is {duration(cpu_seconds)} of CPU time, and {memory:.1f} GB for a job")
    if study.server.kind != "none":
        found.append("this is at the speed of winnow's own sampler, not of the server")
    return "\n".join(found)


CHECKS: dict[str, Callable[[Study], str]] = {
    "sandbox": _sandbox,
    "model": _model,
    "world": _world,
    "embedder": _embedder,
    "device": _device,
    "server": _server,
    "summariser": quick_checks.summariser,
    "labeler": _labeler,
    "data": _data,
    "disk": _disk,
}
