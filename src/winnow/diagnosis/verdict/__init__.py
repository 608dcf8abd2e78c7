"""Decide, for each generation of a run, whether it is steady, pruning or collapsing.

`analysis.Analysis` takes a `run.Run` and gives a `Diagnosis`, in these steps:

1. `sample` sums one generation's attempts by task.
2. `comparison` measures the change from an earlier generation, on like prompts. `jackknife` gives
   its standard error, and `significance` says whether the measure fell, holds, or is undecided.
3. `basin_history` follows which basins (clusters of strategies) count, are lost, or are new.
4. `episode_signals` (variance, clusters, pass@k) and `series_signals` (benchmark, entropy) read
   each of the five signals as a `finding.Finding`: healthy, collapsing or unknown.
5. `decision` turns a generation's five findings into its verdict.
6. `explain` words the reasons and the advice, and `report_data` lists the basins and map points.

`split_history` takes one split, training or evaluation, through steps 1 to 4. `lineage` is the
entry point for a study. The limits are in `thresholds`, and docs/verdict.md states the rules.
"""
