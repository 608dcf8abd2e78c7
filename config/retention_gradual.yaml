# The study of retention.yaml, in a world whose caches run out gradually: a host starts with up to
# seven, and the other niches are richer.
#
# The named contrasts, as means over generations 9 to 13, paired by seed:
#   4. live success, last-3 minus top-3
#   5. pass@8 on unseen hosts, top-3 minus last-3
format: 1
name: retention_gradual
seeds: [11, 12, 13, 14, 15, 16]
generations: 13

lineages:
  keep-all: {retention: all}
  last-3: {retention: "window:3"}
  top-3: {retention: "top:3"}
  balanced: {retention: {balance: true, rows: 64}}  # winnow's own rule

warm_start: {steps: 110}
world:
  mode: persistent
  hosts: 12
  initial_items: {cache: [0, 7]}
  stock: 0.5
  # What unlocks a read-only tree also deletes a cache, so the two must run out together.
  regrowth: {cache: 0, read_only: 0, live_log: 0.5, records: 0.5}
sampling: {temperature: 0.8, max_new_tokens: 40}
rollout: {first_attempts: 12}
rehearsal: {share: 0}
training: {steps: 14}
evaluation: {hosts_per_niche: 4}
