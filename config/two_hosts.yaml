# Episodes of several turns, on hosts that each have a peer, through every rule of the workflow.
# It shows that they run with a real model, and is too small to show anything else.
format: 1
name: two_hosts
generations: 2

lineages:
  miri: {retention: {generations: "window:3", coreset: 8}}

agent: {phases: [explore, plan, act, check], tries: 2, turns: 5, tokens: 512, output_chars: 120}
sandbox: {seconds: 3, output_kb: 1024}
world:
  hosts: 4
  regrowth: {cache: 0.5, rotated_log: 0.5, offload: 0.2, held_open: 0.2}
rollout: {rounds: 1, attempts: 8, first_attempts: 24}
rehearsal: {prompts: 2, answers: 2}
training: {steps: 4, pack_tokens: 512, loss: asft}
evaluation: {hosts_per_niche: 1, attempts: 4, k: 2}
offline: {runs: 2, episodes: 4}
humaneval: {problems: 2, max_new_tokens: 64}
