# The experiment of the EliteReplay paper, for a machine with a large GPU:
#   winnow doctor --config paper_elite_replay
#   winnow run --config paper_elite_replay
# It needs BIRD, Spider and AmbiQT under WINNOW_DATA, and the labeler served at the address below.
# docs/elite-replay.md says where this differs from the paper, and what of it has run.
format: 1
name: paper_elite_replay
generations: 5  # the base model, and a checkpoint every 25 steps

lineages:
  grpo: {objective: grpo}
  elite_replay: {objective: {kind: elite_replay, mu: 0.05, rows: 128, elites: 1500}}
  maxrl: {objective: maxrl}
  dph_f: {objective: {kind: dph_f, rows: 512}}
  setpo: {objective: setpo}

model: {name: Qwen/Qwen3.5-4B-Base}
embedder: {name: Qwen/Qwen3-Embedding-0.6B}
labeler: {name: Qwen/Qwen3-Coder-30B-A3B-Instruct, url: "http://localhost:8000/v1", labels: 24}

world: {kind: sql, hosts: 128, options: {data: bird, rows: 2000000}}
sandbox: {seconds: 30, memory_mb: 4096}
sampling: {temperature: 1.0, max_new_tokens: 512}
training: {pack_tokens: 4096, gradient_checkpointing: true}

rl:
  steps: 25
  questions: 5000
  prompts: 128
  attempts: 8
  updates: 2
  learning_rate: 1.0e-6
  weights: full
search: {questions: 1000, seeds: 8, rounds: 8, targets: 8, attempts: 1}

rollout: {rounds: 1, attempts: 8, first_attempts: 8}
evaluation: {hosts_per_niche: 64, attempts: 16, k: 8}  # for the verdict on each checkpoint
benchmarks:
  bird: {attempts: 128, max_new_tokens: 512, rows: 2000000}
  spider: {attempts: 128, max_new_tokens: 512}
  ambiqt: {attempts: 128, max_new_tokens: 512}
  math500: {attempts: 128, max_new_tokens: 1024}
