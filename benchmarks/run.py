"""Time winnow beside plain transformers and PEFT, on a finished study's prompts and rows."""

import argparse
import json
import platform
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from sampling import sampling_pair
from training import training_pair

from winnow.config import Study
from winnow.plan import Plan, complete_settings, read_config
from winnow.policy.loading import pick_device, pick_dtype
from winnow.policy.local import LocalPolicy
from winnow.records import Episode, TrainingRow, read_records

REPEATS = 3
Pair = tuple[Callable[[], object], Callable[[], object], str]  # ours, the peer's, the work


def pairs(plan: Plan, study: Study) -> Iterator[tuple[str, str, Pair]]:
    """The first and the last model: a narrow one repeats itself, and so shares far more."""

    def file(stage: str, name: str, generation: int) -> Path:
        at = {"seed": str(study.seeds[0]), "lineage": lineage, "generation": str(generation)}
        return plan.job(stage, at).input(name)

    lineage, last = next(iter(study.lineages)), study.generations
    if not Path(plan.outputs("tables")["study"]).exists():
        sys.exit(f"error: the work comes from {plan.folder}. Run that study first.")
    for suffix, generation in (("_base", 1), ("", last)):
        adapter = file("rollout", "adapter", generation).parent if generation > 1 else None
        policy = LocalPolicy.load(study.model, study.sampling, adapter)
        episodes = read_records(file("verify", "episodes", generation), Episode)
        pair = sampling_pair(policy, episodes, study.rollout.attempts, study.sampling)
        yield f"sampling{suffix}", "transformers.generate", pair
    for suffix, generation in (("_first", 2), ("", last)):
        rows = read_records(file("train_lora", "training_set", generation), TrainingRow)
        yield f"training{suffix}", "transformers and PEFT", training_pair(study, rows)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def hardware(study: Study) -> str:
    if pick_device(study.model) == "cuda":
        return f"{torch.cuda.get_device_name()}, {pick_dtype(study.model)}"
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = named[1] if named else platform.machine()
    return f"{name}, {torch.get_num_threads()} threads, {pick_dtype(study.model)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path, default=Path("config/config.yaml"))
    parser.add_argument("--out", type=Path, default=Path("benchmarks/results.json"))
    arguments = parser.parse_args()
    plan = Plan(complete_settings(read_config(arguments.config), str(arguments.config)))
    study, results = Study(**plan.settings), []
    for name, peer, (ours, theirs, work) in pairs(plan, study):
        ratios = [seconds(theirs) / seconds(ours) for _ in range(REPEATS)]
        results.append(
            {
                "name": name,
                "peer": peer,
                "ratio": round(statistics.median(ratios), 2),
                "spread": [round(min(ratios), 2), round(max(ratios), 2)],
                "hardware": hardware(study),
                "work": work,
            }
        )
        print(results[-1], flush=True)
    arguments.out.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
