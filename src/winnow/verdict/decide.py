"""From the five signals of a generation to its verdict."""

from collections.abc import Mapping
from typing import NamedTuple

from winnow.verdict.finding import Finding
from winnow.verdict.result import Verdict
from winnow.verdict.thresholds import ENOUGH_SUCCESSES

OF_COLLAPSE = ("clusters", "pass_at_k", "held_out")


class Decision(NamedTuple):
    verdict: Verdict
    headline: str


def decide(findings: Mapping[str, Finding], fell: bool, late: bool, successes: int) -> Decision:
    """`fell` is whether diversity fell, and `late` whether it goes on after success levelled."""
    readings = [findings[name].reading for name in OF_COLLAPSE]
    if "collapsing" in readings:
        if fell:
            return Decision("collapse", "Diversity fell, and took something needed with it.")
        return Decision("warning", "The model is losing ability, with no sure fall in diversity.")
    if late:
        return Decision("warning", "Diversity is still falling after success has levelled off.")
    if findings["entropy"].reading == "collapsing":
        return Decision("warning", "Entropy is collapsing.")
    if successes < ENOUGH_SUCCESSES:
        counts = f"{successes} successes, and {ENOUGH_SUCCESSES} are the least"
        return Decision("inconclusive", f"There is too little data: this generation has {counts}.")
    if any(findings[name].doubt for name in OF_COLLAPSE):
        return Decision("inconclusive", "A signal of collapse may be falling, but not surely yet.")
    if "healthy" not in readings:
        opening = "Diversity fell, but no" if fell else "No"
        return Decision("inconclusive", f"{opening} signal of collapse can be measured.")
    if fell and findings["variance"].reading == "collapsing":
        return Decision("pruning", "Little diversity is left, but no measurable ability is lost.")
    if fell:
        return Decision("pruning", "Diversity fell, and the measurable signals of collapse hold.")
    if findings["variance"].reading == "unknown":
        return Decision("inconclusive", "The data cannot tell whether diversity has fallen.")
    return Decision("steady", "Diversity has not fallen, and nothing else has.")
