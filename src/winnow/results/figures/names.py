"""The figures' names and default width. The workflow imports this, so it imports nothing."""

PAGE_WIDTH = 7.2  # inches: two columns of a paper

_OF_ANY_STUDY = ("cluster_maps", "diversity_curve", "five_signals", "basin_flow", "held_out")
_OF_RETENTION = ("buffer", "niches", "space_freed", "composite", "offline_evaluation")
_OF_OBJECTIVES = (
    *("pass_at_k", "unique_at_k", "effective_diversity"),
    *("strategy_retention", "archive_growth", "transfer"),
)


def figures_of(on_policy: bool) -> tuple[str, ...]:
    """Name the figures of a study of RL objectives, or else of a study of retention rules."""
    return (*_OF_ANY_STUDY, *(_OF_OBJECTIVES if on_policy else _OF_RETENTION))
