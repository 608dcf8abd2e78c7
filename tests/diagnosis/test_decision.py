"""How a verdict follows from scripted findings, from one generation to the next."""

import pytest

from winnow.diagnosis.verdict.decision import decide_each
from winnow.diagnosis.verdict.evidence import Evidence
from winnow.diagnosis.verdict.finding import Finding

SIGNALS = ("variance", "clusters", "pass_at_k", "held_out", "entropy")


def evidence(success, narrowed=False, **readings):
    return Evidence(
        name="a generation",
        findings={name: Finding(readings.get(name, "healthy"), name) for name in SIGNALS},
        success=Finding(success, "success"),
        symptoms=[],
        diversity_notes=["Diversity fell."] * narrowed,
        narrower_attempts=None,
        attempts=200,
        successes=60,
        never_succeeded=0,
        stalled=None,
    )


@pytest.mark.parametrize("narrowed", [False, True])
@pytest.mark.parametrize(
    ("readings", "verdict"),
    [
        ({}, "warning"),
        ({"variance": "unknown", "clusters": "unknown"}, "warning"),
        ({"pass_at_k": "unknown"}, "warning"),
        ({"pass_at_k": "unknown", "variance": "unknown"}, "collapse"),
        *(({name: "collapsing"}, "collapse") for name in SIGNALS),
    ],
)
def test_a_fall_in_success_is_a_warning_while_pass_at_k_or_variance_holds(
    readings, verdict, narrowed
):
    run = [evidence("healthy"), evidence("collapsing", narrowed=True, pass_at_k="collapsing")]
    decisions = decide_each([*run, evidence("collapsing", narrowed, **readings)])
    assert [it.verdict for it in decisions] == ["inconclusive", "collapse", verdict]
