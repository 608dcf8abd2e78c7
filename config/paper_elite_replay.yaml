# The experiment of the EliteReplay paper, for a machine with conda and one GPU of 80 GB:
#   winnow doctor --config paper_elite_replay
#   winnow run --config paper_elite_replay --use-conda
# It needs BIRD with its filtered training file, Spider and AmbiQT under WINNOW_DATA; see docs/sql.md.
# docs/elite-replay.md says where this differs from the authors' code, and what of it has run.
format: 1
name: paper_elite_replay
generations: 5  # the base model, and a checkpoint every 25 steps

lineages:
  grpo: {objective: grpo}
  elite_replay: {objective: {kind: elite_replay, mu: 0.05, rows: 128, elites: 1500}}
  maxrl: {objective: maxrl}
  dph_f: {objective: {kind: dph_f, rows: 128}}
  setpo: {objective: setpo}

model: {name: Qwen/Qwen3.5-4B-Base, device: cuda, template: {enable_thinking: false}}
embedder: {name: Qwen/Qwen3-Embedding-0.6B}
server: {kind: vllm, concurrency: 64, arguments: [--max-model-len, "20480"]}
# In a search, the labeler takes 80% of the GPU, and the policy's server takes most of the rest.
labeler:
  kind: vllm
  name: Qwen/Qwen3-Coder-30B-A3B-Instruct
  labels: 24
  concurrency: 16
  arguments: [--max-model-len, "40960", --gpu-memory-utilization, "0.8"]

world:
  kind: sql
  hosts: 128
  options:
    data: bird
    train_file: train-00000-of-00001.jsonl
    held_out:
      - image_and_language
      - movie_3
      - music_platform_2
      - music_tracker
      - sales_in_weather
      - shakespeare
      - synthea
    schemas: ddl
    rows: 2000000
sandbox: {seconds: 30, memory_mb: 4096}
sampling: {temperature: 1.0, max_new_tokens: 4096}
training: {pack_tokens: 4096, gradient_checkpointing: true}

rl:
  steps: 25
  questions: 5000
  prompts: 128
  attempts: 8
  updates: 1
  learning_rate: 1.0e-6
  warmup_steps: 5
  weight_decay: 0.01
  weights: full
  sampler: server
search: {questions: 1000, seeds: 8, rounds: 8, targets: 8, attempts: 1}

rollout: {rounds: 1, attempts: 8, first_attempts: 8}
evaluation: {hosts_per_niche: 192, attempts: 16, k: 8}  # for the verdict on each checkpoint
benchmarks:
  bird: {attempts: 128, max_new_tokens: 4096, schemas: ddl, rows: 2000000}
  spider: {attempts: 128, max_new_tokens: 4096, schemas: ddl}
  ambiqt: {attempts: 128, max_new_tokens: 4096}
  math500: {attempts: 128, max_new_tokens: 1024}
