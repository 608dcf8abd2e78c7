# The packed studies in results/reference/, whose tables `dvc repro` rebuilds from their episodes.
references: [pilot_abrupt, retention, retention_reset]
# The sentence-transformers model, or local folder, that embeds their strategies.
embedder: sentence-transformers/all-MiniLM-L6-v2
# The tables that `dvc repro` draws. For a study of your own: results/<study>/tables
tables: results/reference/retention/tables
# The study that figure_when_rules_fail sets beside them: the same rules, where nothing runs out.
control_tables: results/reference/retention_reset/tables
# And the tables for the figures of a study of objectives.
objective_tables: results/reference/elite_replay
