# For either EliteReplay study: a sweep of mu, and replay from plain samples at the search's budget.
#   winnow run --config elite_replay --config config/overrides/ablations.yaml
# Each line adds a lineage, and all that has run is used again.
#
# The named contrast, at the last step, paired by seed:
#   7. U@32 of coarse strategies, elite_replay minus plain_replay
lineages.mu_001: {objective: {kind: elite_replay, mu: 0.01}}
lineages.mu_020: {objective: {kind: elite_replay, mu: 0.2}}
lineages.plain_replay: {objective: {kind: elite_replay, archive: sampled}}
