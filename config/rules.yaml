# Every retention rule, once, with the real model. It shows that they run, and is too small to rank
# them. All fork from one trunk at generation 4. Caches vanish for generations 2 and 3, and return.
format: 1
name: rules
generations: 4

lineages:
  trunk: {retention: all}
  window: {retention: "window:1", fork: &fork {lineage: trunk, generation: 4}}
  top: {retention: "top:1", fork: *fork}
  adaptive: {retention: "adaptive:0.2", fork: *fork}
  timescales: {retention: "timescales:1", fork: *fork}
  revalidated: {retention: "revalidated:0.3", fork: *fork}
  best_of_n: {retention: {best_per_prompt: 1}, fork: *fork}
  top_share: {retention: {top_share: 0.2}, fork: *fork}
  stochastic: {retention: {top_share: 0.2, temperature: 2}, fork: *fork}
  capped: {retention: {cap: 0.6}, fork: *fork}
  coreset: {retention: {coreset: 8}, fork: *fork}
  reseeded: {retention: {generations: "window:2", reseed: 4}, fork: *fork}
  budgeted: {retention: {rows: 20, steps: 3, rehearsal: 0.25}, fork: *fork}

world:
  hosts: 8
  regrowth: {cache: 0.2, rotated_log: 0.4, duplicates: 0.15}
  absent: {cache: [2, 3]}
rollout: {rounds: 1, attempts: 8, first_attempts: 40}
rehearsal: {prompts: 4, answers: 2}
training: {steps: 6, pack_tokens: 256}
evaluation: {hosts_per_niche: 2, attempts: 8, k: 4}
diversity: {basin_distance: 0.02}  # so that the forms of rm are basins apart, and a cap can hold
