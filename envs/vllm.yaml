# For the rules that sample, where winnow starts vLLM. vLLM chooses its own torch and transformers.
# With rl.sampler: server, train_rl runs here too, so it has the kernels and the embedder.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - bubblewrap
  - pip
  - pip:
      - vllm==0.35.0
      - docker==7.2.0
      - flash-linear-attention==0.6.0
      - math-verify==0.9.0
      - pytest==9.2.0
      - peft==0.22.0
      - ribs==0.12.2
      - sentence-transformers==6.3.0
      - sqlglot==30.41.0
      - tree-sitter-bash==0.25.1
      - tree-sitter==0.27.0
