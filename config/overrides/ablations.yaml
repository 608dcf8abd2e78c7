# For either EliteReplay study: a sweep of mu.
#   winnow run --config elite_replay --config config/overrides/ablations.yaml
# Each line adds a lineage, and all that has run is used again.
lineages.mu_001: {objective: {kind: elite_replay, mu: 0.01}}
lineages.mu_020: {objective: {kind: elite_replay, mu: 0.2}}
