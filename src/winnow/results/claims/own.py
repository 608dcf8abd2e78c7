"""winnow's own claims. No paper makes them: they come from its pilots and from its own rules."""

import pandas as pd

from winnow.results.claims.judgement import Claim, Exceeds, Holds
from winnow.results.claims.studies import (
    BALANCED,
    DEPLETING,
    FIRST,
    GRADUAL,
    INTERVENTIONS,
    LAST_3,
    LIVE_SUCCESS,
    PAPERS_RULES,
    PASS_AT_K,
    RESET,
    TOP_3,
    Studies,
    difference_in,
)

_UNPUBLISHED = ""


def _lost_in_all_lineages(s: Studies) -> pd.Series:
    lineages = dict.fromkeys([*PAPERS_RULES, *s.tables.read("generations", {}).lineage])
    return -s.change(PASS_AT_K, list(lineages), FIRST)


def _intervention(claim: str, one: str, other: str) -> Claim:
    return Claim(
        claim,
        _UNPUBLISHED,
        f"pass@8 at the last generation, {one} - {other}",
        lambda s: s.gap(PASS_AT_K, one, other, s.last_generation()),
        Exceeds(0.05),
        difference_in(PASS_AT_K),
        (INTERVENTIONS,),
    )


CLAIMS = [
    Claim(
        "The window forgets what top-3 keeps",
        _UNPUBLISHED,
        "late pass@8 on unseen hosts, top-3 - last-3",
        lambda s: s.gap(PASS_AT_K, TOP_3, LAST_3),
        Exceeds(0.05),
        difference_in(PASS_AT_K),
        DEPLETING,
        contrasts=((GRADUAL, 5),),
    ),
    Claim(
        "Self-training lowers pass@k even where nothing runs out",
        _UNPUBLISHED,
        "pass@8 on unseen hosts, first - late, over all lineages",
        _lost_in_all_lineages,
        Exceeds(0.05),
        difference_in(PASS_AT_K),
        (RESET,),
        contrasts=((RESET, 6),),
    ),
    Claim(
        "Balancing keeps more pass@k than any of the papers' rules",
        _UNPUBLISHED,
        "late pass@8 on unseen hosts, balanced - each seed's best of the three",
        lambda s: s.lead(PASS_AT_K, BALANCED, PAPERS_RULES),
        Exceeds(0.05),
        difference_in(PASS_AT_K),
    ),
    Claim(
        "Balancing costs no live success",
        _UNPUBLISHED,
        "late live success, balanced - each seed's best of the three",
        lambda s: s.lead(LIVE_SUCCESS, BALANCED, PAPERS_RULES),
        Holds(0.05),
        difference_in(LIVE_SUCCESS),
    ),
    _intervention("The guard restores a narrowed lineage", "guarded", "narrowed"),
    _intervention("The guard does better than a random draw", "guarded", "at_random"),
    _intervention("Balancing does better than a random draw", BALANCED, "at_random"),
]
