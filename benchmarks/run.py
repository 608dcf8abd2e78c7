"""Time winnow beside its peers, on the work of finished studies."""

import argparse
import json
import shutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from diagnosis import beside_the_recipe
from finished import Finished
from grpo import beside_grpo_trainer
from llama_cpp import beside_llama_cpp
from pairs import compared
from sampling import beside_generate
from training import beside_sft_trainer

LAST = None  # generation
# A narrow model repeats itself, and so shares far more. Early generations are the harder case.
PAIRS = {
    "sampling": (beside_generate, 1),
    "sampling_llama_cpp": (beside_llama_cpp, 1),
    "training": (beside_sft_trainer, 2),
    "grpo": (beside_grpo_trainer, 2),
    "diagnosis": (beside_the_recipe, LAST),
}


def measure(name: str, config: Path) -> dict[str, Any]:
    (build, generation), finished = PAIRS[name], Finished(config)
    with ExitStack() as cleanup:
        pair = build(finished, generation or finished.study.generations, cleanup)
        return compared(name, pair, finished.study.model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=list(PAIRS), help="keeps the others")
    parser.add_argument("--config", type=Path, default=Path("config/config.yaml"))
    parser.add_argument("--objectives", type=Path, default=Path("config/elite_replay.yaml"))
    parser.add_argument("--out", type=Path, default=Path("benchmarks/results.json"))
    arguments = parser.parse_args()
    kept = (
        json.loads(arguments.out.read_text()) if arguments.only and arguments.out.exists() else []
    )
    results = {result["name"]: result for result in kept}
    for name in arguments.only or PAIRS:
        if name == "sampling_llama_cpp" and not shutil.which("llama-server"):
            print(f"{name} is left out, since llama-server is not on the PATH.")
            continue
        config = arguments.objectives if name == "grpo" else arguments.config
        with ProcessPoolExecutor(1, get_context("spawn")) as alone:  # for its own peak of memory
            results[name] = alone.submit(measure, name, config).result()
        print(results[name], flush=True)
        in_order = [results[name] for name in PAIRS if name in results]
        arguments.out.write_text(json.dumps(in_order, indent=2) + "\n")


if __name__ == "__main__":
    main()
