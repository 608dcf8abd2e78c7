# Which rule gives a narrowed lineage its repertoire back? The world is that of retention.yaml, and
# `narrowed` keeps its best three generations. At generation 5, as the caches run out, six forks
# change the rule. All take the same steps, on at most 64 rows, and `at_random` is the control.
# The contrasts are each fork minus `at_random`, in pass@8 and live success at the last generation:
#   winnow compare results/interventions --baseline at_random
format: 1
name: interventions
seeds: [21, 22, 23, 24, 25]
generations: 8

lineages:
  narrowed: {retention: {generations: "top:3", rows: 64}}
  guarded:
    retention: {generations: "top:3", rows: 64}
    guard: true
    fork: &fork {lineage: narrowed, generation: 5}
  balanced: {retention: {balance: true, rows: 64}, fork: *fork}
  revalidated: {retention: {generations: revalidated, rows: 64}, fork: *fork}
  coreset: {retention: {coreset: 64, rows: 64}, fork: *fork}
  best_scores: {retention: {top_share: 0.1, rows: 64}, fork: *fork}
  at_random: {retention: {generations: all, rows: 64}, fork: *fork}

warm_start: {steps: 110}
world:
  mode: persistent
  hosts: 12
  initial_items: {cache: [5, 5]}
  stock: 0.3
  # What unlocks a read-only tree also deletes a cache, so the two must run out together.
  regrowth: {cache: 0, read_only: 0, live_log: 0.3, records: 0.3}
sampling: {temperature: 0.8, max_new_tokens: 40}
rollout: {first_attempts: 12}
rehearsal: {share: 0}
training: {steps: 14}
evaluation: {hosts_per_niche: 4}
