# Measures the model of the EliteReplay study as it is before the warm start, and trains nothing.
#   winnow run --config elite_replay --config config/overrides/base_model.yaml
name: elite_replay_base
generations: 1
lineages:
  base: {objective: grpo}
rl: {warm_start: 0}
