# Shrinks the paper's preset to 2 CPU cores. It changes model names, sizes and back ends alone:
#   winnow run --config paper_retention --config config/overrides/small.yaml
name: paper_small
generations: 2

model: {name: HuggingFaceTB/SmolLM2-135M-Instruct, device: auto}
embedder: {name: sentence-transformers/all-MiniLM-L6-v2}
server: {kind: none, arguments: []}
sandbox: {kind: bubblewrap, seconds: 3}

sampling: {max_new_tokens: 20}
agent: {tries: 1, output_chars: 200}
world: {hosts: 32}
rollout: {rows: 8, episodes: 96}
rehearsal: {prompts: 4}
training: {pack_tokens: 512, packs_per_step: 1}
evaluation: {hosts_per_niche: 1, attempts: 2, k: 2}
offline: {episodes: 4}
humaneval: {problems: 4, max_new_tokens: 96}
