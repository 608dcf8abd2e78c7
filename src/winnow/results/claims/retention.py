"""The claims of the paper on data retention. As there, success is in the live worlds."""

import pandas as pd

from winnow.results.claims.judgement import Claim, Exceeds, Holds, Within
from winnow.results.claims.studies import (
    FIRST,
    LATE,
    MIDDLE,
    PERSISTENT,
    RESET,
    SHARE_LOST,
    Studies,
    difference_in,
)
from winnow.util.intervals import DIFFERENCE

_SUCCESS, _UNSEEN = "success_rate", "pass_at_1"
_MASTERED = ["cache", "rotated_log"]  # as the pilot showed


def _windows_lead(s: Studies, study: str = PERSISTENT) -> pd.Series:
    return s.gap(_SUCCESS, "miri", "katalin", study=study)


def _early_lead(s: Studies) -> pd.Series:
    gaps = [s.gap(_SUCCESS, "katalin", other, [5]) for other in ("miri", "terese")]
    return pd.concat(gaps, axis=1).min(axis=1)


def _stock(s: Studies, study: str) -> pd.Series:
    table = s.tables(study).read("niches", {"niche": str, "stock": float})
    rows = table[table.generation.isin(LATE) & table.niche.isin(_MASTERED)]
    return rows.groupby("seed").stock.mean()


CLAIMS = [
    Claim(
        "Depletion is why top-3 falls behind the window",
        "argued, with no control",
        "late success, miri - katalin, in persistent worlds less the same in reset ones",
        lambda s: _windows_lead(s) - _windows_lead(s, RESET),
        Exceeds(0.05),
        lambda s: difference_in(_SUCCESS)(s).difference(),
        is_named=True,
    ),
    Claim(
        "The window ends ahead of top-3",
        "0.120% against 0.045% of space freed",
        "late success, miri - katalin",
        _windows_lead,
        Exceeds(0.05),
        difference_in(_SUCCESS),
        is_named=True,
    ),
    Claim(
        "The window goes on gaining where keep-all stops",
        "keep-all's composite: 3.728 at v7, 3.109 at v13",
        "gain in success from middle to late, miri - terese",
        lambda s: s.change(_SUCCESS, "miri", MIDDLE) - s.change(_SUCCESS, "terese", MIDDLE),
        Exceeds(0.05),
        lambda s: difference_in(_SUCCESS)(s).difference(),
        is_named=True,
    ),
    Claim(
        "The window's model is also the better one elsewhere",
        "argued",
        "late success on unseen worlds, miri - katalin",
        lambda s: s.gap(_UNSEEN, "miri", "katalin"),
        Exceeds(0.05),
        difference_in(_UNSEEN),
    ),
    Claim(
        "Top-3's model gets worse, and not only its worlds",
        "argued",
        "katalin's success on unseen worlds, middle - late",
        lambda s: -s.change(_UNSEEN, "katalin", MIDDLE),
        Exceeds(0.05),
        difference_in(_UNSEEN),
    ),
    Claim(
        "The window improves on the base model",
        "0.034% to 0.120% of space freed",
        "miri's success, late - first",
        lambda s: s.change(_SUCCESS, "miri", FIRST),
        Exceeds(0.05),
        difference_in(_SUCCESS),
    ),
    Claim(
        "The window keeps climbing",
        "no plateau in 13 generations",
        "miri's success, late - middle",
        lambda s: s.change(_SUCCESS, "miri", MIDDLE),
        Exceeds(0.05),
        difference_in(_SUCCESS),
    ),
    Claim(
        "Keep-all levels off",
        "0.192% at v7, 0.169% at v13",
        "terese's success, late - middle",
        lambda s: s.change(_SUCCESS, "terese", MIDDLE),
        Within(0.05),
        difference_in(_SUCCESS),
    ),
    Claim(
        "Top-3 leads early",
        "0.132% at v5, the most so far",
        "success at generation 5, katalin - the better of the others",
        _early_lead,
        Exceeds(0.02),
        difference_in(_SUCCESS),
    ),
    Claim(
        "Top-3 collapses",
        "0.132% at v5, 0.045% at v13",
        "katalin's success, middle - late",
        lambda s: -s.change(_SUCCESS, "katalin", MIDDLE),
        Exceeds(0.05),
        difference_in(_SUCCESS),
    ),
    Claim(
        "Top-3 frees less and less in its own worlds",
        "20,942 MB at v5, 6,349 MB at v13",
        "katalin's bytes freed in live worlds, 1 - late / middle",
        lambda s: (
            -s.change("freed_bytes_mean", "katalin", MIDDLE)
            / s.mean("freed_bytes_mean", "katalin", MIDDLE)
        ),
        Exceeds(0.2),
        SHARE_LOST,
    ),
    Claim(
        "Top-3 ends where it began",
        "a composite of -0.008 at v13",
        "katalin's success, late - first",
        lambda s: s.change(_SUCCESS, "katalin", FIRST),
        Within(0.05),
        difference_in(_SUCCESS),
    ),
    Claim(
        "Top-3 holds in a world that does not change",
        "argued",
        "katalin's success in reset worlds, late - middle",
        lambda s: s.change(_SUCCESS, "katalin", MIDDLE, RESET),
        Holds(0.05),
        difference_in(_SUCCESS, RESET),
    ),
    Claim(
        "The agent depletes what it has mastered",
        "argued",
        "late stock of caches and rotated logs on a host, reset - persistent",
        lambda s: _stock(s, RESET) - _stock(s, PERSISTENT),
        Exceeds(0.1),
        DIFFERENCE,
    ),
    Claim(
        "Top-3 trains on rows that no longer work",
        "argued",
        "late share of live worlds in which a row works, miri - katalin",
        lambda s: s.gap("reach", "miri", "katalin"),
        Exceeds(0.05),
        difference_in("reach"),
    ),
    Claim(
        "Keep-all dilutes its rows with obsolete ones",
        "argued",
        "late share of live worlds in which a row works, miri - terese",
        lambda s: s.gap("reach", "miri", "terese"),
        Exceeds(0.05),
        difference_in("reach"),
    ),
    Claim(
        "Top-3 narrows more than the window",
        "shown in maps",
        "late strategy variance, miri - katalin",
        lambda s: s.gap("robust_variance", "miri", "katalin"),
        Exceeds(0.002),
        difference_in("robust_variance"),
    ),
    Claim(
        "The window ends ahead of keep-all on the online composite",
        "3.322 against 3.109",
        "pooled composite at generation 13, miri - terese",
        lambda s: s.gap("composite_pooled", "miri", "terese", [13]),
        Exceeds(0.2),
        DIFFERENCE,
    ),
    Claim(
        "Keep-all ends ahead of the window offline",
        "3.898 against 2.049",
        "offline composite at generation 13, terese - miri",
        lambda s: s.gap("offline_composite", "terese", "miri", [13]),
        Exceeds(0.5),
        DIFFERENCE,
    ),
    Claim(
        "A gradient coreset keeps more than curation by outcome",
        "argued",
        "pass@8 at generation 7 of `interventions`, coreset - best_scores",
        lambda s: s.gap("pass_at_k", "coreset", "best_scores", [7], "interventions"),
        Exceeds(0.05),
        difference_in("pass_at_k", "interventions"),
    ),
]
