"""The range of each measure in the tables, and how many worlds or questions lie behind it."""

from winnow.results.tables.io import KEY, Tables
from winnow.results.tables.words import world_kind
from winnow.util.intervals import AMOUNT, COUNT, DIFFERENCE, LOG_LIKELIHOOD, RATE, SHARE, Scale

_ON_UNSEEN_WORLDS = ("pass_at_1", "pass_at_k", "harm_rate")
_ON_LIVE_EPISODES = ("success_rate", "code_ran")
_ON_OFFLINE_EPISODES = ("offline_success_rate", "offline_code_ran")
_BY_ENDING = {
    RATE: ("pass_at_1", "pass_at_k", "_rate", "code_ran", "held_out", "still_works", "reach"),
    SHARE: ("truncated", "failure_share", "freed_share", "freed_share_mean", "robust_variance"),
    AMOUNT: ("freed_bytes", "freed_bytes_mean", "entropy", "variance", "buffer_age", "hours"),
    COUNT: ("clusters", "_rows", "rows_collected", "successes", "episodes", "elites", "task_types"),
    LOG_LIKELIHOOD: ("log_likelihood",),
    DIFFERENCE: ("composite", "composite_pooled"),
}


def column_scale(column: str) -> Scale:
    """The scale of a column of generations.csv. A column that a user has added has no bounds."""
    return next((scale for scale, ends in _BY_ENDING.items() if column.endswith(ends)), Scale())


def scale_in(tables: Tables, column: str) -> Scale:
    """That scale, with the units behind one row, where the study's tables say how many."""
    scale, settings = column_scale(column), tables.settings
    if column in _ON_UNSEEN_WORLDS and "evaluation" in settings and tables.has_rows("basins"):
        attempts = tables.read("basins", {"attempts": int}).groupby(list(KEY)).attempts.sum()
        scale = scale._replace(shares_units=world_kind(settings) == "tasks")
        return scale.over(attempts.max() / settings["evaluation"]["attempts"])
    if column in _ON_LIVE_EPISODES and "episodes" in tables.columns("generations"):
        return scale.over(tables.read("generations", {"episodes": float}).episodes.median())
    if column in _ON_OFFLINE_EPISODES and "offline" in settings:
        return scale.over(settings["offline"]["runs"] * settings["offline"]["episodes"])
    if column == "humaneval_pass_at_1" and "humaneval" in settings:
        return scale.over(settings["humaneval"]["problems"])
    return scale


def measure_scale(measure: str, k: int) -> Scale:
    """The scale of a measure of measures.csv. All are rates, but for the count U@k."""
    return RATE._replace(high=k) if measure == "unique_at_k" else RATE
