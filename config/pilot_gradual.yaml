# A pilot: a start that knows four families of strategies, on hosts that run out of caches one by one.
# Its seed is for choosing settings, and counts toward no claim. Only five generations were run.
format: 1
name: pilot_gradual
seeds: [102]
generations: 10

lineages:
  miri: {retention: "window:3"}
  katalin: {retention: "top:3"}

model: {dtype: float32}  # so that seeds may run on different machines
warm_start: {steps: 110}
world:
  hosts: 12
  initial_items: {cache: [0, 7]}
  stock: 0.5
  # What unlocks a read-only tree also deletes a cache, so the two must run out together.
  regrowth: {cache: 0, read_only: 0, live_log: 0.5, records: 0.5}
sampling: {temperature: 0.8, max_new_tokens: 40}
rollout: {first_attempts: 12}
rehearsal: {share: 0}
training: {steps: 14}
evaluation: {hosts_per_niche: 5}
