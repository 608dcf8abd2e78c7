# Measures the model of the EliteReplay study as it is before the warm start, and trains nothing.
# This gives the tables in results/reference/elite_replay_base:
#   winnow run --config elite_replay --config config/overrides/benchmarks.yaml \
#     --config config/overrides/base_model.yaml --set "seeds=[1,2,3]"
name: elite_replay_base
generations: 1
lineages:
  base: {objective: grpo}
rl: {warm_start: 0, rewrite_examples: 0}
