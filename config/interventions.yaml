# Which rule gives a narrowed lineage its repertoire back? `narrowed` keeps the top 2% of its last
# generation from generation 3. At generation 5, five forks change the rule, and two more are controls.
# All take the same steps, on at most 32 rows; the guard widens by stages, and may use far fewer.
# The world and the sizes are those of guard.yaml, fixed on seed 100. Its seeds are left out.
# The contrasts are each fork minus `at_random`, in pass@k and success at the last generation:
#   winnow compare results/interventions --baseline at_random
format: 1
name: interventions
seeds: [3, 4, 5]
generations: 7

lineages:
  trunk: {retention: all}
  narrowed:
    retention: {generations: "window:1", top_share: 0.02}
    fork: {lineage: trunk, generation: 3}
  guarded:
    retention: {generations: "window:1", top_share: 0.02, rows: 32}
    guard: true
    fork: &fork {lineage: narrowed, generation: 5}
  revalidated: {retention: {generations: revalidated, rows: 32}, fork: *fork}
  adaptive: {retention: {generations: adaptive, rows: 32}, fork: *fork}
  timescales: {retention: {generations: "timescales:1", rows: 32}, fork: *fork}
  coreset: {retention: {coreset: 28, rows: 32}, fork: *fork}
  at_random: {retention: {generations: all, rows: 32}, fork: *fork}
  best_scores: {retention: {top_share: 0.1, rows: 32}, fork: *fork}

model: {dtype: float32}
world:
  regrowth: {cache: 0.2, rotated_log: 0.2, duplicates: 0.15}
rollout: {rounds: 1, attempts: 12, first_attempts: 40}
training: {steps: 16, pack_tokens: 256}
evaluation: {hosts_per_niche: 12, attempts: 16, k: 8}
