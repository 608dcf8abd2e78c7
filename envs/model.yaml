# For the rules that load a model. The versions are those of requirements.lock.
# flash-linear-attention has the GPU kernels of linear attention, which transformers uses if it can.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - bubblewrap
  - pip
  - pip:
      - accelerate==1.16.0
      - bitsandbytes==0.50.2
      - docker==7.2.0
      - fastapi==0.168.4
      - flash-linear-attention==0.6.0
      - huggingface_hub==2.8.0
      - math-verify==0.9.0
      - numpy==2.4.6
      - openai==3.76.1
      - peft==0.22.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pytest==9.2.0
      - PyYAML==6.0.5
      - requests==2.34.2
      - ribs==0.12.2
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - sentence-transformers==6.3.0
      - sqlglot==30.41.0
      - tokenizers==0.23.3
      - torch==2.13.0
      - transformers==5.27.1
      - tree-sitter-bash==0.25.1
      - tree-sitter==0.27.0
      - uvicorn==0.58.0
