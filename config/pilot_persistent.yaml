# With pilot_reset.yaml: does the agent's own success change what its worlds hold?
# Seed 100 is the pilot seed, on which the world and the default settings were chosen.
format: 1
name: pilot_persistent
seeds: [100]
generations: 10

lineages:
  miri: {retention: "window:3"}

world: {mode: persistent}
evaluation: {hosts_per_niche: 4, attempts: 8, k: 8}
