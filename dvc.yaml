# From each reference study's packed episodes, through embeddings and tables, to each figure.
# Embeddings and tables are in git, so that a fresh clone only has to draw. Their stages depend on
# the code that decides their numbers, and not on code that only reads, writes or reports them.
plots:
  - metrics/curves.csv: {template: metrics/curves.vega.json, x: generation, y: value}
stages:
  embed:
    foreach: ${references}
    do:
      desc: Summarise the packed episodes, and embed each distinct step once.
      cmd: >-
        PATH=".venv/bin:$PATH" python -m winnow.study.reference embed
        "results/reference/${item}" --embedder "${embedder}"
      deps:
        - results/reference/${item}/packs
        - src/winnow/diagnosis/diversity/embedding.py
        - src/winnow/diagnosis/diversity/encoders.py
        - src/winnow/diagnosis/summaries
        - src/winnow/study/stages/embed.py
      outs:
        - results/reference/${item}/embeddings: {cache: false, persist: true}
  tables:
    foreach: ${references}
    do:
      desc: Scores, maps, basins, verdicts and tables, from the episodes and their embeddings.
      cmd: PATH=".venv/bin:$PATH" python -m winnow.study.reference tables "results/reference/${item}"
      deps:
        - results/reference/${item}/packs
        - results/reference/${item}/embeddings
        - src/winnow/diagnosis/diversity
        - src/winnow/diagnosis/summaries
        - src/winnow/diagnosis/verdict
        - src/winnow/records/failures.py
        - src/winnow/results/tables/failures.py
        - src/winnow/results/tables/generations.py
        - src/winnow/results/tables/paper.py
        - src/winnow/results/tables/scales.py
        - src/winnow/retention/archive.py
        - src/winnow/rollout/evaluation/scores.py
        - src/winnow/study/reference/tables.py
        - src/winnow/study/stages/diversity.py
        - src/winnow/study/stages/embed.py
        - src/winnow/study/stages/fit_projection.py
        - src/winnow/study/stages/tables.py
        - src/winnow/util/intervals.py
        - src/winnow/util/stats.py
      outs:
        - results/reference/${item}/tables: {cache: false, persist: true}
  metrics:
    desc: The main measures of each lineage, for `dvc metrics` and `dvc plots`.
    cmd: PATH=".venv/bin:$PATH" winnow metrics "${tables}"
    deps: ["${tables}", src/winnow/results/tables/dvc_metrics.py]
    metrics:
      - metrics/summary.json: {cache: false}
    outs:
      - metrics/curves.csv: {cache: false}
      - metrics/curves.vega.json: {cache: false}
  figure_when_rules_fail:
    desc: Live success and pass@k of each retention rule in each world, by generation.
    cmd: >-
      PATH=".venv/bin:$PATH" winnow figures "${worlds.abrupt}" "${worlds.gradual}" "${worlds.reset}"
      --only when_rules_fail
    deps: ["${worlds.abrupt}", "${worlds.gradual}", "${worlds.reset}", src/winnow/results/figures]
    outs:
      - figures/when_rules_fail.pdf: {cache: false}
      - figures/when_rules_fail.png: {cache: false}
      - figures/when_rules_fail.csv: {cache: false}
  figure_interventions:
    desc: The same two measures, for the rules that take over from one narrowed lineage.
    cmd: >-
      PATH=".venv/bin:$PATH" winnow figures results/reference/interventions/tables
      --only when_rules_fail --out figures/interventions
    deps: [results/reference/interventions/tables, src/winnow/results/figures]
    outs:
      - figures/interventions: {cache: false}
  figure_cluster_maps:
    desc: PCA maps of strategies, by lineage and generation.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${tables}" --only cluster_maps
    deps: ["${tables}", src/winnow/results/figures]
    outs:
      - figures/cluster_maps.pdf: {cache: false}
      - figures/cluster_maps.png: {cache: false}
      - figures/cluster_maps.csv: {cache: false}
  figure_diversity_curve:
    desc: Variance, clusters, success and pass@k, by generation.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${tables}" --only diversity_curve
    deps: ["${tables}", src/winnow/results/figures]
    outs:
      - figures/diversity_curve.pdf: {cache: false}
      - figures/diversity_curve.png: {cache: false}
      - figures/diversity_curve.csv: {cache: false}
  figure_five_signals:
    desc: The five signals of collapse, and the verdict, by generation.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${tables}" --only five_signals
    deps: ["${tables}", src/winnow/results/figures]
    outs:
      - figures/five_signals.pdf: {cache: false}
      - figures/five_signals.png: {cache: false}
      - figures/five_signals.csv: {cache: false}
  figure_basin_flow:
    desc: Each basin's share of attempts and successes, by generation.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${tables}" --only basin_flow
    deps: ["${tables}", src/winnow/results/figures]
    outs:
      - figures/basin_flow.pdf: {cache: false}
      - figures/basin_flow.png: {cache: false}
      - figures/basin_flow.csv: {cache: false}
  figure_held_out:
    desc: The probe and HumanEval, by generation.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${tables}" --only held_out
    deps: ["${tables}", src/winnow/results/figures]
    outs:
      - figures/held_out.pdf: {cache: false}
      - figures/held_out.png: {cache: false}
      - figures/held_out.csv: {cache: false}
  figure_buffer:
    desc: The rows of each training set, their age, and the share that still works.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${tables}" --only buffer
    deps: ["${tables}", src/winnow/results/figures]
    outs:
      - figures/buffer.pdf: {cache: false}
      - figures/buffer.png: {cache: false}
      - figures/buffer.csv: {cache: false}
  figure_niches:
    desc: What the worlds hold, and what the agent takes from them.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${tables}" --only niches
    deps: ["${tables}", src/winnow/results/figures]
    outs:
      - figures/niches.pdf: {cache: false}
      - figures/niches.png: {cache: false}
      - figures/niches.csv: {cache: false}
  figure_space_freed:
    desc: The space that an attempt frees, by generation.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${tables}" --only space_freed
    deps: ["${tables}", src/winnow/results/figures]
    outs:
      - figures/space_freed.pdf: {cache: false}
      - figures/space_freed.png: {cache: false}
      - figures/space_freed.csv: {cache: false}
  figure_composite:
    desc: The composite score in live worlds.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${tables}" --only composite
    deps: ["${tables}", src/winnow/results/figures]
    outs:
      - figures/composite.pdf: {cache: false}
      - figures/composite.png: {cache: false}
      - figures/composite.csv: {cache: false}
  figure_offline_evaluation:
    desc: Success, space and the composite in the offline runs.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${tables}" --only offline_evaluation
    deps: ["${tables}", src/winnow/results/figures]
    outs:
      - figures/offline_evaluation.pdf: {cache: false}
      - figures/offline_evaluation.png: {cache: false}
      - figures/offline_evaluation.csv: {cache: false}
  figure_pass_at_k:
    desc: pass@k of each objective, on each benchmark.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${objective_tables}" --only pass_at_k
    deps: ["${objective_tables}", src/winnow/results/figures]
    outs:
      - figures/pass_at_k.pdf: {cache: false}
      - figures/pass_at_k.png: {cache: false}
      - figures/pass_at_k.csv: {cache: false}
  figure_unique_at_k:
    desc: Distinct correct strategies in k attempts.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${objective_tables}" --only unique_at_k
    deps: ["${objective_tables}", src/winnow/results/figures]
    outs:
      - figures/unique_at_k.pdf: {cache: false}
      - figures/unique_at_k.png: {cache: false}
      - figures/unique_at_k.csv: {cache: false}
  figure_effective_diversity:
    desc: The chance that two attempts are correct and differ.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${objective_tables}" --only effective_diversity
    deps: ["${objective_tables}", src/winnow/results/figures]
    outs:
      - figures/effective_diversity.pdf: {cache: false}
      - figures/effective_diversity.png: {cache: false}
      - figures/effective_diversity.csv: {cache: false}
  figure_strategy_retention:
    desc: The share of the first generation's strategies that is still found.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${objective_tables}" --only strategy_retention
    deps: ["${objective_tables}", src/winnow/results/figures]
    outs:
      - figures/strategy_retention.pdf: {cache: false}
      - figures/strategy_retention.png: {cache: false}
      - figures/strategy_retention.csv: {cache: false}
  figure_archive_growth:
    desc: The cells that the search fills, beside plain sampling.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${objective_tables}" --only archive_growth
    deps: ["${objective_tables}", src/winnow/results/figures]
    outs:
      - figures/archive_growth.pdf: {cache: false}
      - figures/archive_growth.png: {cache: false}
      - figures/archive_growth.csv: {cache: false}
  figure_transfer:
    desc: The change in pass@k on held-out benchmarks, and both readings of AmbiQT.
    cmd: PATH=".venv/bin:$PATH" winnow figures "${benchmark_tables}" --only transfer
    deps: ["${benchmark_tables}", src/winnow/results/figures]
    outs:
      - figures/transfer.pdf: {cache: false}
      - figures/transfer.png: {cache: false}
      - figures/transfer.csv: {cache: false}
