# For elite_replay or its GPU preset: a sweep of mu, and replay of plain samples.
#   winnow run --config elite_replay --config config/overrides/ablations.yaml
# Each line adds a lineage, and all that has run is used again.
lineages.plain_replay: {objective: {kind: elite_replay, archive: sampled}}
lineages.mu_001: {objective: {kind: elite_replay, mu: 0.01}}
lineages.mu_020: {objective: {kind: elite_replay, mu: 0.2}}
