"""How a verdict follows from scripted findings, from one generation to the next."""

import pytest

from winnow.diagnosis.verdict.decision import decide_each
from winnow.diagnosis.verdict.evidence import Evidence
from winnow.diagnosis.verdict.finding import Finding

BREADTH = ("variance", "clusters", "pass_at_k")


def evidence(success, narrowed=False, **readings):
    return Evidence(
        name="a generation",
        findings={
            name: Finding(readings.get(name, "healthy"), name)
            for name in (*BREADTH, "held_out", "entropy")
        },
        success=Finding(success, "success"),
        symptoms=[],
        diversity_notes=["Diversity fell."] * narrowed,
        narrower_attempts=None,
        attempts=200,
        successes=60,
        never_succeeded=0,
        stalled=None,
    )


@pytest.mark.parametrize(
    ("readings", "verdict"), [({}, "warning"), *(({n: "unknown"}, "collapse") for n in BREADTH)]
)
def test_a_collapse_stands_until_the_model_is_seen_to_be_broad_again(readings, verdict):
    run = [evidence("healthy"), evidence("collapsing", narrowed=True)]
    decisions = decide_each([*run, evidence("collapsing", **readings)])
    assert [it.verdict for it in decisions] == ["inconclusive", "collapse", verdict]
