"""The steps that choose among successes by their score."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import pstdev

from winnow.retention.success import Success, count_for, in_order


def best_per_prompt(
    successes: Sequence[Success], count: int, temperature: float, seed: int
) -> list[Success]:
    groups = defaultdict(list)
    for success in successes:
        groups[success.generation, success.rows[0].group or success.source].append(success)
    ranked = (_ranked(group, temperature, "prompt", seed) for group in groups.values())
    kept = in_order(successes, (success for group in ranked for success in group[:count]))
    how = "among {} drawn at its prompt" if temperature else "among the best {} at its prompt"
    return [success.because(how.format(count)) for success in kept]


def top_share(
    successes: Sequence[Success], share: float, temperature: float, seed: int
) -> list[Success]:
    best = _ranked(successes, temperature, "share", seed)[: count_for(share, len(successes))]
    how = "among the {:g}% that were drawn" if temperature else "in the top {:g}% by score"
    return [success.because(how.format(100 * share)) for success in in_order(successes, best)]


def _ranked(successes: Sequence[Success], temperature: float, *seed: object) -> list[Success]:
    """Best first. Ties go to the later generation, and then by a lot that no seed changes.

    With a temperature, it is the order of draws without replacement, each with a chance in
    proportion to exp(z / temperature), where z is the score in standard deviations.
    """
    if not temperature or not successes:
        return sorted(successes, key=lambda s: (-s.score, -s.generation, s.luck("tie")))
    unit = (pstdev(success.score for success in successes) or 1.0) * temperature
    best = max(success.score for success in successes)
    return sorted(successes, key=lambda s: (best - s.score) / unit - s.gumbel(*seed))
