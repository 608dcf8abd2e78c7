"""Planted tables of the three retention worlds, for tests of figures, claims and the summary."""

import json
from random import Random

import pandas as pd

RULES = ("keep-all", "last-3", "top-3", "balanced")
WORLDS = {"retention": "abrupt", "retention_gradual": "gradual", "retention_reset": "reset"}
BASINS = {"delete (rm)": (0, 0), "empty (truncate)": (1, 0), "compress (gzip)": (0.5, 1)}
BASINS["unlock (chmod), delete (rm)"] = (0.1, 0.05)
# From generation 8 in a world that runs out. In between, at 6 and 7, live success is 5%.
LATE_SUCCESS = {"keep-all": 0.2, "last-3": 0.5, "top-3": 0.05, "balanced": 0.5}
LATE_PASS = {"keep-all": 0.4, "last-3": 0.3, "top-3": 0.5, "balanced": 0.8}
_CONSTANT = "robust_variance live_robust_variance entropy held_out reach still_works buffer_age"
_CONSTANT += " freed_bytes_mean composite composite_pooled task_types live_clusters training_rows"


def plant(folder, seeds=(1, 2, 3), rules=RULES, noise=0.01, runs_out=None):
    """Plant the study that the folder is named after.

    The papers' rules share four generations, and narrow from four basins to one. Where caches run
    out, they do so at generation 6, and the window then turns to another basin.
    """
    runs_out = folder.name != "retention_reset" if runs_out is None else runs_out
    tables = {name: [] for name in ("generations", "niches", "basins", "strategies")}
    for seed in seeds:
        for rule in rules:
            for generation in range(1, 14):
                _add(tables, folder.name, seed, rule, generation, noise, runs_out)
    folder.mkdir(parents=True)
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(folder / f"{name}.csv", index=False)
    world = {"kind": "disk", "mode": "persistent" if runs_out else "reset"}
    stock = [0, 7] if "gradual" in folder.name else [5, 5]
    world |= {"regrowth": {"cache": 0, "live_log": 0.3}, "initial_items": {"cache": stock}}
    settings = {"name": folder.name, "world": world, "warm_start": {"steps": 110}}
    about = {"format": 1, "settings": settings, "packages": {}}
    about |= {"model_revision": "planted", "embedder_revision": "planted"}
    (folder / "study.json").write_text(json.dumps(about))
    return folder


def _add(tables, study, seed, rule, generation, noise, runs_out):
    key = {"seed": seed, "lineage": rule, "generation": generation}
    is_shared = generation == 1 or (generation <= 4 and rule != "balanced")
    luck = Random(f"{study} {seed} {generation} {is_shared or rule}")
    is_out, is_wide = runs_out and generation >= 6, generation == 1 or rule == "balanced"
    success = 0.3 if generation == 1 else 0.7
    if is_out:
        success = LATE_SUCCESS.get(rule, 0.3) if generation >= 8 or is_wide else 0.05
    passed = 0.8 if is_wide else 0.6 if generation < 8 else LATE_PASS.get(rule, 0.4)
    row = dict.fromkeys(_CONSTANT.split(), 1) | {"k": 8, "episodes": 288, "notes": ""}
    for column, mean in {"success_rate": success, "pass_at_k": passed, "pass_at_1": 0.3}.items():
        row[column] = min(1, max(0, luck.gauss(mean, noise)))
    row["clusters"] = 4 if is_wide else 1
    for column in ("pass_at_1", "pass_at_k", "robust_variance", "live_robust_variance"):
        row |= {f"{column}_low": 0.8 * row[column], f"{column}_high": min(1, row[column] + 0.1)}
    row["verdict"] = "steady" if is_wide or generation < 3 + seed % 2 else "collapse"
    tables["generations"].append(key | row)
    caches = {"niche": "cache", "stock": 0 if is_out else 5, "successes": 0 if is_out else 200}
    tables["niches"] += [key | caches, key | {"niche": "live_log", "stock": 1, "successes": 9}]
    main = "empty (truncate)" if is_out and rule == "last-3" and generation >= 8 else "delete (rm)"
    for basin, (x, y) in BASINS.items() if is_wide else [(main, BASINS[main])]:
        attempts = 80 if is_wide else 320
        uses = {
            "basin": basin,
            "attempts": attempts,
            "successes": attempts // 4 + luck.randrange(9),
        }
        tables["basins"].append(key | uses | {"motion": "none"})
        point = {"split": "evaluation", "summary": basin, "x": x, "y": y}
        tables["strategies"].append(key | uses | point)
