"""What `winnow run` shows and tracks while Snakemake runs a study."""
