# Does a harsh rule narrow a lineage, and what does a guard do about it? From generation 3, `harsh`
# keeps the top 2% of the last generation's successes. `guarded` is the same model at generation 3,
# and has a guard from then on. Only the niches that this model can solve are in play.
# The settings were fixed on seed 100, with no guard. The contrasts are harsh - trunk and
# guarded - harsh, in pass@k, success and clusters at the last generation.
format: 1
name: guard
seeds: [0, 1, 2]
generations: 5

lineages:
  trunk: {retention: all}
  harsh:
    retention: &harsh {generations: "window:1", top_share: 0.02}
    fork: {lineage: trunk, generation: 3}
  guarded:
    retention: *harsh
    guard: true
    fork: {lineage: harsh, generation: 4}

world:
  regrowth: {cache: 0.2, rotated_log: 0.2, duplicates: 0.15}
rollout: {rounds: 1, attempts: 12, first_attempts: 40}
training: {steps: 16, pack_tokens: 256}
evaluation: {hosts_per_niche: 12, attempts: 16, k: 8}
