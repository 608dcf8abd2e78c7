# The study of retention.yaml, in a world that never runs out: hosts get new junk before each round.
#
# The named contrast, besides the third of retention.yaml:
#   6. pass@8 on unseen hosts, generation 1 minus the mean of generations 9 to 13, over all lineages
format: 1
name: retention_reset
seeds: [11, 12, 13, 14, 15, 16]
generations: 13

lineages:
  keep-all: {retention: all}
  last-3: {retention: "window:3"}
  top-3: {retention: "top:3"}
  balanced: {retention: {balance: true, rows: 64}}  # winnow's own rule

warm_start: {steps: 110}
world:
  mode: reset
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
