# For the rules that load no model. The versions are those of requirements.lock.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - bubblewrap
  - pip
  - pip:
      - docker==7.2.0
      - dvc==3.67.1
      - huggingface_hub==2.8.0
      - Jinja2==3.1.6
      - math-verify==0.9.0
      - matplotlib==3.11.2
      - numpy==2.4.6
      - pandas==3.1.2
      - plotly==7.3.0
      - pydantic==2.14.4
      - pytest==9.2.0
      - PyYAML==6.0.5
      - requests==2.34.2
      - ribs==0.12.2
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - seaborn==0.13.2
      - sqlglot==30.41.0
      - tree-sitter-bash==0.25.1
      - tree-sitter==0.27.0
