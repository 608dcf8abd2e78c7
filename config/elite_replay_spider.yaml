# GRPO and EliteReplay on Spider, sized for 2 CPU cores. They train on its training questions, and
# are evaluated on its development questions, whose databases no training question uses.
# docs/sql.md says where the data goes.
#
# The settings were fixed on seed 100. This runs one seed, and the shipped tables are those of
# --set 'seeds=[11,12,13,14,15]'.
format: 1
name: elite_replay_spider
generations: 2  # the start, and the last step

lineages:
  grpo: {objective: grpo}
  elite_replay: {objective: {kind: elite_replay, rows: 2}}

world: {kind: sql, hosts: 4, options: {data: spider, schemas: ddl}}
sampling: {temperature: 1.0, max_new_tokens: 64}
training: {pack_tokens: 1024}

# The 135M model solves almost none of these questions, so all seeds share a supervised start.
warm_start: {steps: 400, prompts: 7000, pack_tokens: 1024, packing: sorted, seed: 100}

rl:
  rewrite_examples: 400
  steps: 12
  questions: 32
  prompts: 4
  attempts: 8
  learning_rate: 5.0e-4
search: {questions: 32, seeds: 8, rounds: 1, targets: 2, attempts: 4, control: false}
labeler: {kind: parse_tree}

rollout: {rounds: 1, attempts: 2, first_attempts: 2}
evaluation: {hosts_per_niche: 64, attempts: 8, k: 8}
