# The smallest run of the real model and sandbox through every rule. It is for the tests, and too
# small to show anything. Only the niches that the base model can solve are in play.
format: 1
name: smoke
generations: 2

lineages:
  miri: {retention: "window:3"}

world:
  hosts: 4
  regrowth: {cache: 0.5, rotated_log: 0.5}
rollout: {rounds: 1, attempts: 8, first_attempts: 32}
rehearsal: {prompts: 2, answers: 2}
training: {steps: 3, pack_tokens: 256}
evaluation: {hosts_per_niche: 2, attempts: 8, k: 4}
