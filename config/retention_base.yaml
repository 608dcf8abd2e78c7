# Why retention.yaml has a warm start: its first seed, from the untouched base model.
format: 1
name: retention_base
seeds: [11]
generations: 5

lineages:
  keep-all: {retention: all}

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
