# The control of retention.yaml: the same study in worlds that get new junk before each round.
format: 1
name: retention_reset
seeds: [1, 2, 3]
generations: 13

lineages:
  terese: {retention: all}
  miri: {retention: "window:3"}
  katalin: {retention: "top:3"}

model: {dtype: float32}  # so that seeds may run on different machines
world: {mode: reset, hosts: 12}
training: {steps: 16}
evaluation: {hosts_per_niche: 6}
