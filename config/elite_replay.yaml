# EliteReplay, with and without its search, and four baselines, on winnow's own SQL questions.
# It is sized for 2 CPU cores, and downloads models and no data.
# docs/elite-replay.md describes it, and two files add to it:
#   --config config/overrides/benchmarks.yaml   Spider, BIRD, AmbiQT and MATH-500, held out
#   --config config/overrides/ablations.yaml    a sweep of mu
#
# The named contrast, at the last step, paired by seed:
#   7. U@32 of coarse strategies, elite_replay minus plain_replay
# The settings were fixed on seeds 0 to 3 and 100. This runs one seed, and the shipped tables are
# those of --set 'seeds=[11,12,13,14,15]', with the last three lineages on seed 11 only.
format: 1
name: elite_replay
generations: 3  # the start, and the checkpoints at steps 20 and 40

lineages:
  grpo: {objective: grpo}
  elite_replay: {objective: elite_replay}
  plain_replay: {objective: {kind: elite_replay, archive: sampled}}
  maxrl: {objective: maxrl}
  dph_f: {objective: {kind: dph_f, solved: 0.75}}
  setpo: {objective: setpo}

world: {kind: sql, hosts: 8}
sampling: {temperature: 1.0, max_new_tokens: 48}
training: {pack_tokens: 448, learning_rate: 2.0e-3}

# The 135M model solves none of these questions, so every lineage has one supervised start. It
# includes examples of a rewrite, without which the model ignores the search's requests.
rl:
  warm_start: 64
  rewrite_examples: 200
  steps: 20
  questions: 160
  prompts: 6
  attempts: 8
  learning_rate: 3.0e-4
search: {questions: 40, seeds: 8, rounds: 4, targets: 2, attempts: 2}
# The default labeler downloads 3.4 GB and needs 10 GB of memory. `kind: parse_tree` needs neither.
labeler: {kind: model}

rollout: {rounds: 1, attempts: 4, first_attempts: 4}
evaluation: {hosts_per_niche: 8, attempts: 32, k: 8}
