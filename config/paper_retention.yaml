# The experiment of the retention paper, for a machine with a GPU, Docker and conda:
#   winnow doctor --config paper_retention
#   winnow run --config paper_retention --use-conda
# With no root, add --set sandbox.kind=bubblewrap. docs/paper.md says where this differs from the
# paper, and what of it has run.
format: 1
name: paper_retention
generations: 13

lineages:
  terese: {retention: all}
  miri: {retention: "window:3"}
  katalin: {retention: "top:3"}

model: {name: Qwen/Qwen2.5-7B-Instruct, device: cuda}
embedder: {name: Qwen/Qwen3-Embedding-0.6B}
server:
  kind: vllm
  concurrency: 32
  arguments: [--max-model-len, "4096", --gpu-memory-utilization, "0.85"]
sandbox: {kind: docker, seconds: 20, output_kb: 1024, processes: 64}

sampling: {temperature: 0.5, max_new_tokens: 192}
agent: {phases: [explore, plan, act, check], tries: 4, turns: 15, tokens: 2048}
world:
  hosts: 128
  survey: none
  regrowth:
    cache: 0.2
    rotated_log: 0.2
    live_log: 0.1
    records: 0.1
    duplicates: 0.15
    read_only: 0.1
    offload: 0.1
    held_open: 0.1

rollout: {attempts: 1, first_attempts: 1, rows: 4500, episodes: 10000}
rehearsal: {source: stack_exchange, share: 0.1, prompts: 6000}  # 500 rows for each 4,500
training:
  loss: dft
  epochs: 1
  pack_tokens: 2048
  packs_per_step: 4
  learning_rate: 2.0e-4
  rank: 32
  alpha: 32
  gradient_checkpointing: true
  four_bit: true

evaluation: {hosts_per_niche: 6, attempts: 16, k: 8}
offline: {runs: 3, episodes: 100}
humaneval: {problems: 164}
