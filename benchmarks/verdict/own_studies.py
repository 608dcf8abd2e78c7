"""Hold the verdicts in a study's tables against the fall in pass@k by niche.

A niche has fallen when its pass@k on unseen worlds is at most half of its best earlier value, which
was 0.5 or more, for two generations running. A lineage has fallen from the first of those two.
The verdict reads the same evaluations, so this shows agreement, and is no independent test.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import pandas as pd

ALARMS = ("warning", "collapse")
MASTERED, KEPT = 0.5, 0.5  # a pass@k, and a share of it


class Lineage(NamedTuple):
    """One seed's lineage. A generation is None if the event never happened."""

    study: str
    seed: int
    name: str
    verdict: str  # the last
    first_alarm: int | None
    first_collapse: int | None
    first_fall: int | None
    fallen_at_end: list[str]  # niches


def fallen_niches(niches: pd.DataFrame) -> pd.DataFrame:
    """Mark each generation (rows) and niche (columns) that ends two fallen generations running."""
    passes = niches.pivot(index="generation", columns="niche", values="pass_at_k")
    best = passes.cummax().ffill().shift()
    low = (best >= MASTERED) & (passes <= KEPT * best)
    return low & low.shift(fill_value=False)


def read_lineages(folder: Path) -> list[Lineage]:
    tables = folder / "tables" if (folder / "tables").is_dir() else folder
    generations, niches = (
        pd.read_csv(tables / name, dtype={"lineage": str}).groupby(["seed", "lineage"])
        for name in ("generations.csv", "niches.csv")
    )
    lineages = []
    for (seed, name), rows in generations:
        verdicts = rows.set_index("generation").verdict.sort_index()
        fallen = fallen_niches(niches.get_group((seed, name)))
        lineages.append(
            Lineage(
                study=folder.resolve().name,
                seed=int(seed),
                name=name,
                verdict=verdicts.iloc[-1],
                first_alarm=_first(verdicts.isin(ALARMS)),
                first_collapse=_first(verdicts == "collapse"),
                first_fall=_first(fallen.any(axis=1).shift(-1, fill_value=False)),
                fallen_at_end=list(fallen.columns[fallen.iloc[-1]]),
            )
        )
    return lineages


def score(lineages: Sequence[Lineage]) -> dict[str, Any]:
    def endings(group: Sequence[Lineage]) -> dict[str, int]:
        verdicts = [lineage.verdict for lineage in group]
        return {verdict: verdicts.count(verdict) for verdict in sorted(set(verdicts))}

    def lead(alarms: Sequence[int | None]) -> dict[str, Any]:
        pairs = list(zip(alarms, (lineage.first_fall for lineage in lineages), strict=True))
        leads = [fall - alarm for alarm, fall in pairs if None not in (alarm, fall)]
        return {
            "median_generations": median(leads) if leads else None,
            "ahead": sum(n > 0 for n in leads),
            "same": leads.count(0),
            "behind": sum(n < 0 for n in leads),
            "fall_with_none": sum(alarm is None and fall is not None for alarm, fall in pairs),
            "with_no_fall": sum(alarm is not None and fall is None for alarm, fall in pairs),
        }

    rules = sorted({(lineage.study, lineage.name) for lineage in lineages})
    return {
        "lineages": len(lineages),
        "end_as": endings(lineages),
        "with_a_fallen_niche_end_as": endings([one for one in lineages if one.fallen_at_end]),
        "with_no_fallen_niche_end_as": endings([one for one in lineages if not one.fallen_at_end]),
        "agree_at_end": sum((one.verdict in ALARMS) == bool(one.fallen_at_end) for one in lineages),
        "lead_of_first_alarm": lead([lineage.first_alarm for lineage in lineages]),
        "lead_of_first_collapse": lead([lineage.first_collapse for lineage in lineages]),
        "by_lineage_end_as": {
            "/".join(rule): endings([one for one in lineages if (one.study, one.name) == rule])
            for rule in rules
        },
    }


def _first(happened: pd.Series) -> int | None:
    return int(happened.idxmax()) if happened.any() else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", type=Path, help="A study's folder, or its tables.")
    parser.add_argument("--out", type=Path, help="A JSON file for the scores and each lineage.")
    arguments = parser.parse_args()
    lineages = [lineage for study in arguments.studies for lineage in read_lineages(study)]
    scores = score(lineages)
    print(json.dumps(scores, indent=1))
    if arguments.out:
        each = [lineage._asdict() for lineage in lineages]
        arguments.out.write_text(json.dumps(scores | {"each": each}, indent=1) + "\n")


if __name__ == "__main__":
    main()
