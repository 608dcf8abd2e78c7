"""Measure how often the verdict is right, on simulated runs whose truth is known."""

import argparse
import csv
import json
import os
import warnings
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

from baselines import entropy_alone, plain_recipe
from scipy.stats import binomtest
from simulation import COLLAPSES, DEGENERATE, Design, Simulation

import winnow
from winnow.config.settings import EmbedderSettings
from winnow.diagnosis.diversity.embedding import Embedder, cached_embedder

# The thresholds were fixed on seeds below 1,100. The test seeds are only for reporting.
SEEDS = {"tuning": range(0, 220), "test": range(44_000, 44_220)}
METHODS = ("winnow", "plain_recipe", "entropy_alone")
LARGE = 300  # successes in the median generation
Row = dict[str, Any]


@cache
def whole_summary_embedder() -> Embedder:
    return cached_embedder(EmbedderSettings().name)


def trial(seed: int) -> Row:
    warnings.simplefilter("ignore", RuntimeWarning)  # PCA's, on identical points
    design = Design.draw(seed)
    run = Simulation(design)
    rows = list(run.episodes())
    logged = {"entropy": run.entropy} if design.logs_entropy else {}
    logged |= {"held_out": run.held_out} if design.logs_benchmark else {}
    signals = [
        {"generation": index + 1, **{name: values[index] for name, values in logged.items()}}
        for index in range(design.generations if logged else 0)
    ]
    types = design.types if design.told == "number" else None
    result = winnow.diagnose(rows, signals=signals, task_types=types)
    # A run whose replies degenerate is sized by the generations before they did.
    sound = result.generations[: run.onset - 1 if design.kind in DEGENERATE else None]
    return {
        **asdict(design),
        "successes": median(generation.successes for generation in sound),
        "onset": run.onset if design.kind in COLLAPSES else None,
        "pass_at_k_falls": run.pass_at_k_falls() if design.kind in COLLAPSES else None,
        "winnow": [generation.verdict for generation in result.generations],
        "plain_recipe": plain_recipe(run, rows, whole_summary_embedder()),
        "entropy_alone": entropy_alone(run),
    }


def share(hits: Sequence[bool]) -> Row:
    interval = binomtest(sum(hits), len(hits)).proportion_ci()
    ends = [round(float(end), 3) for end in interval]
    return {
        "count": sum(hits),
        "of": len(hits),
        "share": round(sum(hits) / len(hits), 3),
        "95%": ends,
    }


def score(rows: Sequence[Row], method: str) -> Row:
    """A collapse is caught if it is called `collapse` at its onset or later."""
    healthy = [row for row in rows if row["onset"] is None]
    collapses = [row for row in rows if row["onset"]]
    caught = {row["seed"]: "collapse" in row[method][row["onset"] - 1 :] for row in collapses}
    small = [row for row in collapses if row["successes"] < LARGE]
    endings = [row[method][-1] for row in small if not caught[row["seed"]]]
    leads = [
        row["pass_at_k_falls"] - min(alarms)
        for row in collapses
        for alarms in [[g for g, v in enumerate(row[method], 1) if v in ("warning", "collapse")]]
        if row["successes"] >= LARGE and row["pass_at_k_falls"] and alarms
    ]
    return {
        "healthy_called_collapse": share(["collapse" in row[method] for row in healthy]),
        "healthy_called_warning": share(["warning" in row[method] for row in healthy]),
        "healthy_ending_steady_or_pruning_from_300": share(
            [
                row[method][-1] in ("steady", "pruning")
                for row in healthy
                if row["successes"] >= LARGE
            ]
        ),
        "caught_from_300": share([caught[row["seed"]] for row in collapses if row not in small]),
        "caught_below_300": share([caught[row["seed"]] for row in small]),
        "caught_below_300_with_sound_replies": share(
            [caught[row["seed"]] for row in small if row["kind"] not in DEGENERATE]
        ),
        "caught_below_300_with_degenerate_replies": share(
            [caught[row["seed"]] for row in small if row["kind"] in DEGENERATE]
        ),
        "healthy_ending_steady_or_pruning_below_300": share(
            [
                row[method][-1] in ("steady", "pruning")
                for row in healthy
                if row["successes"] < LARGE
            ]
        ),
        "missed_below_300_end_as": {name: endings.count(name) for name in sorted(set(endings))},
        "first_alarm_ahead_of_pass_at_k": {
            "runs": len(leads),
            "median_generations": median(leads) if leads else None,
            "ahead_same_behind": [
                sum(n > 0 for n in leads),
                leads.count(0),
                sum(n < 0 for n in leads),
            ],
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", choices=SEEDS, default="test")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # each process takes one core
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        rows = list(pool.map(trial, SEEDS[arguments.seeds]))
    results = {"seeds": arguments.seeds, "runs": len(rows), "embedder": EmbedderSettings().name}
    report = json.dumps(results | {method: score(rows, method) for method in METHODS}, indent=1)
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "calibration.json").write_text(report + "\n")
    with (arguments.out / "calibration.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        for row in rows:  # a verdict is its initial, with a capital for an alarm
            marks = {"collapse": "C", "warning": "W"}
            writer.writerow(row | {m: "".join(marks.get(v, v[0]) for v in row[m]) for m in METHODS})
    print(report)


if __name__ == "__main__":
    main()
