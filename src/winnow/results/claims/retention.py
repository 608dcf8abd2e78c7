"""The claims of the paper on data retention. As there, success is on the live hosts."""

import pandas as pd

from winnow.results.claims.judgement import Claim, Exceeds, Holds, Within
from winnow.results.claims.studies import (
    ABRUPT,
    DEPLETING,
    FIRST,
    GRADUAL,
    INTERVENTIONS,
    KEEP_ALL,
    LAST_3,
    LATE,
    LIVE_SUCCESS,
    PAPERS_RULES,
    PASS_AT_K,
    PEAK,
    RESET,
    SHARE_LOST,
    TOP_3,
    UNSEEN_SUCCESS,
    VARIANCE_MARGIN,
    Studies,
    difference_in,
)
from winnow.util.intervals import DIFFERENCE

_IN_SUCCESS = difference_in(LIVE_SUCCESS)


def _windows_lead(s: Studies) -> pd.Series:
    return s.gap(LIVE_SUCCESS, LAST_3, TOP_3)


def _caches_lost(s: Studies) -> pd.Series:
    first, late = (
        s.rows("niches", {"niche": str, "stock": float}, PAPERS_RULES, span)
        .query("niche == 'cache'")
        .groupby("seed")
        .stock.mean()
        for span in (FIRST, LATE)
    )
    return 1 - late / first.where(first > 0)


def _bytes_lost(s: Studies) -> pd.Series:
    peak = s.mean("freed_bytes_mean", TOP_3, PEAK)
    return 1 - s.mean("freed_bytes_mean", TOP_3) / peak.where(peak > 0)


CLAIMS = [
    Claim(
        "The window ends ahead of top-3",
        "0.120% against 0.045% of space freed",
        "late live success, last-3 - top-3",
        _windows_lead,
        Exceeds(0.05),
        _IN_SUCCESS,
        contrasts=((ABRUPT, 1), (GRADUAL, 4)),
    ),
    Claim(
        "The window ends ahead of keep-all",
        "ahead on the online composite, but 0.120% against 0.169% of space freed",
        "late live success, last-3 - keep-all",
        lambda s: s.gap(LIVE_SUCCESS, LAST_3, KEEP_ALL),
        Exceeds(0.05),
        _IN_SUCCESS,
        contrasts=((ABRUPT, 2),),
    ),
    Claim(
        "Depletion is why top-3 falls behind the window",
        "argued, with no control",
        "late live success, last-3 - top-3, less the same in the reset world",
        lambda s: _windows_lead(s) - _windows_lead(s.of(RESET)),
        Exceeds(0.05),
        lambda s: _IN_SUCCESS(s).difference(),
        worlds=(ABRUPT,),  # the reset world is the control of this one alone
        contrasts=((ABRUPT, 3),),
    ),
    Claim(
        "The window's model is also the better one elsewhere",
        "argued",
        "late success on unseen hosts, last-3 - top-3",
        lambda s: s.gap(UNSEEN_SUCCESS, LAST_3, TOP_3),
        Exceeds(0.05),
        difference_in(UNSEEN_SUCCESS),
        DEPLETING,
    ),
    Claim(
        "Top-3's model gets worse, and not only its hosts",
        "argued",
        "top-3's success on unseen hosts, peak - late",
        lambda s: -s.change(UNSEEN_SUCCESS, TOP_3, PEAK),
        Exceeds(0.05),
        difference_in(UNSEEN_SUCCESS),
        DEPLETING,
    ),
    Claim(
        "The window improves on the start",
        "0.034% to 0.120% of space freed",
        "last-3's live success, late - first",
        lambda s: s.change(LIVE_SUCCESS, LAST_3, FIRST),
        Exceeds(0.05),
        _IN_SUCCESS,
    ),
    Claim(
        "The window keeps climbing",
        "no plateau in 13 generations",
        "last-3's live success, late - peak",
        lambda s: s.change(LIVE_SUCCESS, LAST_3, PEAK),
        Exceeds(0.05),
        _IN_SUCCESS,
    ),
    Claim(
        "Keep-all levels off",
        "0.192% at v7, 0.169% at v13",
        "keep-all's live success, late - peak",
        lambda s: s.change(LIVE_SUCCESS, KEEP_ALL, PEAK),
        Within(0.05),
        _IN_SUCCESS,
    ),
    Claim(
        "Top-3 leads early",
        "0.132% at v5, the most so far",
        # Up to generation 4 the three rules keep the same rows.
        "live success at generation 5, top-3 - the better of the other two",
        lambda s: s.lead(LIVE_SUCCESS, TOP_3, [KEEP_ALL, LAST_3], [5]),
        Exceeds(0.02),
        _IN_SUCCESS,
    ),
    Claim(
        "Top-3 collapses",
        "0.132% at v5, 0.045% at v13",
        "top-3's live success, peak - late",
        lambda s: -s.change(LIVE_SUCCESS, TOP_3, PEAK),
        Exceeds(0.05),
        _IN_SUCCESS,
        DEPLETING,
    ),
    Claim(
        "Top-3 frees less and less on its own hosts",
        "20,942 MB at v5, 6,349 MB at v13",
        "top-3's bytes freed on live hosts, 1 - late / peak",
        _bytes_lost,
        Exceeds(0.2),
        SHARE_LOST,
        DEPLETING,
    ),
    Claim(
        "Top-3 ends where it began",
        "a composite of -0.008 at v13",
        "top-3's live success, late - first",
        lambda s: s.change(LIVE_SUCCESS, TOP_3, FIRST),
        Within(0.05),
        _IN_SUCCESS,
        DEPLETING,
    ),
    Claim(
        "Top-3 holds in a world that does not change",
        "argued",
        "top-3's live success, late - peak",
        lambda s: s.change(LIVE_SUCCESS, TOP_3, PEAK),
        Holds(0.05),
        _IN_SUCCESS,
        (RESET,),
    ),
    Claim(
        "The agent depletes what it has mastered",
        "argued",
        "caches on a host, 1 - late / first, over the three rules",
        _caches_lost,
        Exceeds(0, level=0.5),
        SHARE_LOST,
        DEPLETING,
    ),
    Claim(
        "Top-3 trains on rows that no longer work",
        "argued",
        "late share of live hosts on which a row works, last-3 - top-3",
        lambda s: s.gap("reach", LAST_3, TOP_3),
        Exceeds(0.05),
        difference_in("reach"),
        DEPLETING,
    ),
    Claim(
        "Keep-all dilutes its rows with obsolete ones",
        "argued",
        "late share of live hosts on which a row works, last-3 - keep-all",
        lambda s: s.gap("reach", LAST_3, KEEP_ALL),
        Exceeds(0.05),
        difference_in("reach"),
        DEPLETING,
    ),
    Claim(
        "Top-3 narrows more than the window",
        "shown in maps",
        "late strategy variance, last-3 - top-3",
        lambda s: s.gap("robust_variance", LAST_3, TOP_3),
        Exceeds(VARIANCE_MARGIN),
        difference_in("robust_variance"),
    ),
    Claim(
        "The window ends ahead of keep-all on the online composite",
        "3.322 against 3.109",
        "pooled composite at generation 13, last-3 - keep-all",
        lambda s: s.gap("composite_pooled", LAST_3, KEEP_ALL, LATE[-1:]),
        Exceeds(0.2),
        DIFFERENCE,
        DEPLETING,
    ),
    Claim(
        "Keep-all ends ahead of the window offline",
        "3.898 against 2.049",
        "offline composite at generation 13, keep-all - last-3",
        lambda s: s.gap("offline_composite", KEEP_ALL, LAST_3, LATE[-1:]),
        Exceeds(0.5),
        DIFFERENCE,
        (ABRUPT,),  # the only study with offline runs
    ),
    Claim(
        "A gradient coreset keeps more than curation by outcome",
        "argued",
        "pass@8 at the last generation, coreset - best_scores",
        lambda s: s.gap(PASS_AT_K, "coreset", "best_scores", s.last_generation()),
        Exceeds(0.05),
        difference_in(PASS_AT_K),
        (INTERVENTIONS,),
    ),
]
