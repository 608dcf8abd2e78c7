# The retention paper's three lineages in worlds that keep what the agent did, sized for 2 CPU cores.
# retention_reset.yaml is its control, and src/winnow/results/claims/ decides the claims.
# The world is the default study's, and the sizes were tried on seed 100. Seed 0 is left out, since
# the default study has shown its first generations.
format: 1
name: retention
seeds: [1, 2, 3]
generations: 13

lineages:
  terese: {retention: all}
  miri: {retention: "window:3"}
  katalin: {retention: "top:3"}

model: {dtype: float32}  # so that seeds may run on different machines
world: {mode: persistent, hosts: 12}
training: {steps: 16}
evaluation: {hosts_per_niche: 6}
offline: {runs: 3, episodes: 12, every: 3}
humaneval: {problems: 16, max_new_tokens: 96, every: 12}
