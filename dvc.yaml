# One stage for each figure. They read tables only; Snakemake computes those.
stages:
  figure_cluster_maps:
    desc: PCA maps of strategies, by lineage and generation.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${tables}" --only cluster_maps
    deps:
      - ${tables}
      - src/winnow/figures
    outs:
      - figures/cluster_maps.pdf: {cache: false}
      - figures/cluster_maps.png: {cache: false}
  figure_diversity_curve:
    desc: Variance, clusters, success and pass@k, by generation.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${tables}" --only diversity_curve
    deps:
      - ${tables}
      - src/winnow/figures
    outs:
      - figures/diversity_curve.pdf: {cache: false}
      - figures/diversity_curve.png: {cache: false}
