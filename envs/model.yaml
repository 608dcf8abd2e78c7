# For the rules that load a model. The versions are those of requirements.lock.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - bubblewrap
  - pip
  - pip:
      - accelerate==1.16.0
      - huggingface_hub==2.8.0
      - jsonschema==4.26.0
      - numpy==2.4.6
      - peft==0.22.0
      - pydantic==2.14.4
      - PyYAML==6.0.5
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - sentence-transformers==6.3.0
      - sqlglot==30.41.0
      - tokenizers==0.23.3
      - torch==2.13.0
      - transformers==5.27.1
      - tree-sitter-bash==0.25.1
      - tree-sitter==0.27.0
