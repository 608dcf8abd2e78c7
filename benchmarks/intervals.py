"""Measure by simulation how often each 95% interval covers the truth. Writes intervals.json.

Every population here is simulated. Each is also given the plain interval that winnow's replaces: a
percentile bootstrap over worlds, or Student's interval over seeds.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy import stats

from winnow.util.intervals import (
    AMOUNT,
    COUNT,
    LOG_LIKELIHOOD,
    RATE,
    Bounds,
    Floats,
    Scale,
    over_repeats,
    over_units,
)

SAMPLES = 4000
RESAMPLES = 1000
ATTEMPTS = 16
WORLDS = (4, 16, 48, 164)
SEEDS = (2, 3, 6)
WORLDS_IN_A_SEED = 36

Draw = Callable[[tuple[int, ...]], Floats]
Case = tuple[str, int, float, Bounds, Bounds]  # population, size, truth, winnow's, the plain one
rng = np.random.default_rng(0)


def rate(chance: Floats) -> Floats:
    return rng.binomial(ATTEMPTS, chance) / ATTEMPTS


def coin(chance: float | Floats, shape: tuple[int, ...]) -> Floats:
    return (rng.random(shape) < chance).astype(float)


def bootstrap(values: Floats) -> Bounds:
    count = values.shape[1]
    weights = rng.multinomial(count, np.full(count, 1 / count), RESAMPLES) / count
    low, high = np.quantile(values @ weights.T, [0.025, 0.975], axis=1)
    return low, high


def student(values: Floats) -> Bounds:
    half = stats.t.ppf(0.975, values.shape[1] - 1) * stats.sem(values, axis=1)
    return values.mean(axis=1) - half, values.mean(axis=1) + half


def over_worlds(populations: dict[str, tuple[float, Draw]], scale: Scale) -> Iterator[Case]:
    for name, (truth, draw) in populations.items():
        for count in WORLDS:
            values = draw((SAMPLES, count))
            if scale.is_difference:
                ours = over_repeats(values, scale.over(1))
            else:
                ours = over_units(values.mean(axis=1), stats.sem(values, axis=1), count, scale)
            yield name, count, truth, ours, bootstrap(values)


def over_seeds(populations: dict[str, tuple[float, Draw]], scale: Scale) -> Iterator[Case]:
    for name, (truth, draw) in populations.items():
        for count in SEEDS:
            values = draw((SAMPLES, count))
            yield name, count, truth, over_repeats(values, scale), student(values)


def seed_rate(mean: float, shape: tuple[int, ...]) -> Floats:
    """Each seed's model has a chance of its own, and solves a world always or never."""
    chance = rng.beta(100 * mean, 100 * (1 - mean), shape)
    return rng.binomial(WORLDS_IN_A_SEED, chance) / WORLDS_IN_A_SEED


def gain(size: float) -> tuple[float, Draw]:
    return size, lambda s: seed_rate(0.3 + size, s) - seed_rate(0.3, s)


def methods() -> dict[str, Iterator[Case]]:
    rates: dict[str, tuple[float, Draw]] = {
        "rare successes, spread evenly": (0.01, lambda s: rate(np.full(s, 0.01))),
        "worlds of varied difficulty": (1 / 3, lambda s: rate(rng.beta(1, 2, s))),
        "a few easy worlds among hard ones": (0.067, lambda s: rate(0.02 + 0.94 * coin(0.05, s))),
        "one attempt, rarely right": (0.05, lambda s: coin(0.05, s)),
        "one attempt, right half the time": (0.5, lambda s: coin(0.5, s)),
        "nearly always right": (0.95, lambda s: rate(rng.beta(1.9, 0.1, s))),
    }
    amounts: dict[str, tuple[float, Draw]] = {
        "entropy": (1, lambda s: rng.gamma(4, 0.25, s)),
        "bytes freed": (0.25, lambda s: rate(rng.beta(0.5, 1.5, s)) * rng.gamma(4, 0.25, s)),
    }
    strategies: dict[str, tuple[float, Draw]] = {
        "few questions solved": (0.1, lambda s: 1.0 * rng.binomial(8, 0.1 / 8, s)),
        "several strategies": (2, lambda s: 1.0 * rng.binomial(8, 2 / 8, s)),
    }
    changes: dict[str, tuple[float, Draw]] = {
        "a few questions flip": (0.04, lambda s: coin(0.05, s) - coin(0.01, s)),
        "all improve": (0.3, lambda s: rate(rng.beta(3, 2, s)) - rate(rng.beta(1.5, 3.5, s))),
    }
    seed_rates: dict[str, tuple[float, Draw]] = {
        "rare successes": (0.01, lambda s: seed_rate(0.01, s)),
        "middling success": (0.4, lambda s: seed_rate(0.4, s)),
    }
    rare = {"rare successes": (0.01, lambda s: seed_rate(0.015, s) - seed_rate(0.005, s))}
    gains = {"no gain": gain(0), "a gain of 30 points": gain(0.3), **rare}
    in_a_seed = RATE.over(WORLDS_IN_A_SEED)
    return {
        "a rate over worlds": over_worlds(rates, RATE),
        "an amount over worlds": over_worlds(amounts, AMOUNT),
        "U@k over questions": over_worlds(strategies, RATE._replace(high=8)),
        "a log-likelihood over problems": over_worlds(
            {"skewed": (-0.7, lambda s: -rng.gamma(7, 0.1, s))}, LOG_LIKELIHOOD
        ),
        "a change over questions": over_worlds(changes, RATE.difference()),
        "a rate over seeds or runs": over_seeds(seed_rates, in_a_seed),
        "a count over seeds": over_seeds({"mostly one": (1.2, lambda s: 1 + coin(0.2, s))}, COUNT),
        "an amount over seeds or runs": over_seeds({"entropy": amounts["entropy"]}, AMOUNT),
        "a difference over seeds": over_seeds(gains, in_a_seed.difference()),
    }


def scored(truth: float, bounds: Bounds) -> dict[str, float]:
    """Score the intervals. A sample that gets none counts as a miss."""
    low, high = bounds
    shares = {
        "coverage": (low <= truth) & (truth <= high),
        "no_interval": np.isnan(low),
        "zero_width": high - low < 1e-9,
        "excludes_zero": (low > 0) | (high < 0),
    }
    found = {name: share.mean() for name, share in shares.items()}
    found["mean_width"] = np.nanmean(high - low)
    return {name: round(float(value), 3) for name, value in found.items()}


def main() -> None:
    results = {}
    for method, cases in methods().items():
        results[method] = rows = [
            {"population": name, "size": size}
            | {"winnow": scored(truth, ours), "plain": scored(truth, plain)}
            for name, size, truth, ours, plain in cases
        ]
        for who in ("winnow", "plain"):
            covered = [row[who]["coverage"] for row in rows]
            print(f"{method}, {who}: covers {min(covered):.1%} to {max(covered):.1%}")
    text = json.dumps({"samples": SAMPLES, "methods": results}, indent=1)
    Path(__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
