# The default study, sized for 2 CPU cores. A 135M model learns to free disk space on hosts whose
# caches run out, under three retention rules. It is the start of seed 12 of retention.yaml.
# config/README.md lists every setting and its default.
format: 1
name: quick
seeds: [12]
generations: 10

lineages:
  last-3: {retention: "window:3"}
  top-3: {retention: "top:3"}
  balanced: {retention: {balance: true, rows: 64}}

model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct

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
