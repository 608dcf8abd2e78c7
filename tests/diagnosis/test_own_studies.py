"""The script that holds a study's verdicts against its pass@k by niche."""

import runpy
from pathlib import Path

import pandas as pd

SCRIPT = Path(__file__).parents[2] / "benchmarks/verdict/own_studies.py"
LINEAGES = {  # the verdicts, and one niche's pass@k
    "falls": ("steady warning collapse collapse collapse", [0.9, 0.8, 0.6, 0.2, 0.1]),
    "dips once": ("steady steady steady steady pruning", [0.9, 0.1, 0.9, 0.9, 0.9]),
    "missed": ("steady steady steady steady steady", [0.9, 0.0, 0.0, 0.0, 0.0]),
    "never mastered": ("steady steady steady steady warning", [0.2, 0.0, 0.0, 0.0, 0.0]),
}


def test_agreement_and_lead(tmp_path):
    table = pd.DataFrame(
        {"seed": 1, "lineage": name, "generation": n, "verdict": v, "niche": "a", "pass_at_k": p}
        for name, (verdicts, passes) in LINEAGES.items()
        for n, (v, p) in enumerate(zip(verdicts.split(), passes, strict=True), 1)
    )
    for name in ("generations.csv", "niches.csv"):
        table.to_csv(tmp_path / name)
    script = runpy.run_path(str(SCRIPT))
    scores = script["score"](script["read_lineages"](tmp_path))
    assert scores["with_a_fallen_niche_end_as"] == {"collapse": 1, "steady": 1}
    assert scores["agree_at_end"] == 2
    lead = scores["lead_of_first_alarm"]
    assert (lead["median_generations"], lead["fall_with_none"], lead["with_no_fall"]) == (2, 1, 1)
    assert scores["lead_of_first_collapse"]["median_generations"] == 1
