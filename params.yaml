# The packed studies in results/reference/, whose tables `dvc repro` rebuilds from their episodes.
references: [interventions, pilot_abrupt, retention, retention_base, retention_gradual, retention_reset]
# The sentence-transformers model, or local folder, that embeds their strategies.
embedder: sentence-transformers/all-MiniLM-L6-v2
# The tables that `dvc repro` draws. For a study of your own: results/<study>/tables
tables: results/reference/retention/tables
# The tables that figure_when_rules_fail sets side by side: the same rules, in three worlds.
worlds:
  abrupt: results/reference/retention/tables
  gradual: results/reference/retention_gradual/tables
  reset: results/reference/retention_reset/tables
# And the tables for the figures of a study of objectives.
objective_tables: results/reference/elite_replay
# figure_transfer needs a study that has `benchmarks`.
benchmark_tables: results/reference/elite_replay_pilot
