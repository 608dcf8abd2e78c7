"""Time `winnow diagnose` on large simulated logs, beside the published recipe."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import Any

from dialects import PROSE, SHELL, Messages, write

GENERATIONS, ATTEMPTS = 10, 8
_FILLER = [
    f"Then {n} times x_{n % 7} is {3 * n}, so the next term is what remains of the sum."
    for n in range(500)
]
_PLANS = [Random(n).sample(SHELL.steps, 1 + n % 4) for n in range(3000)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_PLANS) + 1)))


def repeating(rng: Random) -> Messages:
    """A script from a long tail of 3,000, and 1 kB of its output."""
    (steps,) = rng.choices(_PLANS, cum_weights=_ZIPF)
    output = {"role": "tool", "content": " ".join(rng.sample(_FILLER, 14))}
    return [*write(SHELL, steps, 0.9, rng), output]


def long_trace(rng: Random) -> Messages:
    """8 kB of reasoning through six methods, so that hardly two summaries are alike."""
    sentences = [*rng.sample(_FILLER, 105), *rng.sample(PROSE.steps, 6)]
    return write(PROSE, rng.sample(sentences, len(sentences)), 0.5, rng)


def make_logs(path: Path, episodes: int, reply: Callable[[Random], Messages]) -> Path:
    rng, size = Random(0), episodes // GENERATIONS
    with path.open("w") as file:
        for number in range(episodes):
            task = number % size // ATTEMPTS
            asked = {"role": "user", "content": f"Deal with request {task}."}
            row = {"generation": number // size + 1, "task": task, "success": rng.random() < 0.5}
            file.write(json.dumps(row | {"messages": [asked, *reply(rng)]}) + "\n")
    return path


def plain_recipe(logs: Path) -> None:
    """It embeds the summary of every success, and then runs PCA and HDBSCAN."""
    from sentence_transformers import SentenceTransformer

    import winnow
    from winnow.config.settings import EmbedderSettings
    from winnow.diagnosis.summaries.summary import summarise
    from winnow.records import Episode
    from winnow.util.hub import model_folder

    model = SentenceTransformer(str(model_folder(EmbedderSettings().name, None)), device="cpu")
    summaries, pca = defaultdict(list), None
    with logs.open() as file:
        for row in filter(lambda row: row["success"], map(json.loads, file)):
            summaries[row["generation"]].append(summarise(Episode(id="", task_id="", **row)))
    for texts in summaries.values():
        *_, pca = winnow.strategy_diversity(model.encode(texts, batch_size=64), pca)


def measure(command: list[str | Path], cache: Path) -> dict[str, Any]:
    started = time.perf_counter()
    environment = os.environ | {"WINNOW_CACHE": str(cache)}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"error: {command} failed.")
    return {"seconds": round(time.perf_counter() - started, 1), "peak_mb": usage.ru_maxrss >> 10}


def diagnose(logs: Path, cache: Path) -> dict[str, Any]:
    out = logs.with_suffix("")
    result = measure(
        [Path(sys.executable).with_name("winnow"), "diagnose", logs, "--out", out], cache
    )
    diagnosis = json.loads((out / "diagnosis.json").read_text())
    return result | {
        "file_mb": logs.stat().st_size >> 20,
        "analysed": sum(generation["analysed"] for generation in diagnosis["generations"]),
        "strategies": diagnosis["read"][-1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=f"{__doc__} It needs 4 GB of temporary disk.")
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("scale.json"))
    parser.add_argument("--peer", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        return plain_recipe(arguments.peer)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = (make_logs(folder / f"{n}.jsonl", n, repeating) for n in (10_000, 100_000))
        results: dict[str, Any] = {
            "10k": diagnose(small, folder / "one"),
            "100k": diagnose(large, folder / "two"),
            "100k_again": diagnose(large, folder / "two"),
            "100k_plain_recipe": measure([sys.executable, __file__, "--peer", large], folder),
        }
        traces = make_logs(folder / "long.jsonl", 400_000, long_trace)
        results["400k_long_traces"] = diagnose(traces, folder / "three")
    seconds = {name: result["seconds"] for name, result in results.items()}
    results["100k_over_10k"] = round(seconds["100k"] / seconds["10k"], 1)
    results["plain_recipe_over_100k"] = round(seconds["100k_plain_recipe"] / seconds["100k"], 1)
    arguments.out.write_text(json.dumps(results, indent=1) + "\n")
    print(arguments.out.read_text())
    return None


if __name__ == "__main__":
    main()
