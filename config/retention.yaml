# The retention paper's three lineages and winnow's own, in a world whose caches run out abruptly:
# every host starts with five, and none grows back. retention_gradual.yaml and retention_reset.yaml
# are the other two worlds. All were fixed on the pilot seeds 100 to 102, which count toward no claim.
#
# The named contrasts, as means over generations 9 to 13, paired by seed:
#   1. live success, last-3 minus top-3
#   2. live success, last-3 minus keep-all
#   3. the first contrast, minus the same in retention_reset
# The first was 46 and 38 points in two pilots. Six seeds decide a difference that is larger than
# about 1.05 of its standard deviation between seeds.
#
# In each world, `balanced` wins if its pass@8 is 5 points above the best of the other three, and its
# live success is not 5 points below the best.
format: 1
name: retention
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
  initial_items: {cache: [5, 5]}
  stock: 0.3
  # What unlocks a read-only tree also deletes a cache, so the two must run out together.
  regrowth: {cache: 0, read_only: 0, live_log: 0.3, records: 0.3}
sampling: {temperature: 0.8, max_new_tokens: 40}
rollout: {first_attempts: 12}
rehearsal: {share: 0}
training: {steps: 14}
evaluation: {hosts_per_niche: 4}
offline: {runs: 3, episodes: 8, every: 12}
humaneval: {problems: 16, max_new_tokens: 96, every: 12}
