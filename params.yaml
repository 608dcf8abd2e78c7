# The packed studies in results/reference/, whose tables `dvc repro` rebuilds from their episodes.
references: [pilot_abrupt, retention]
# The sentence-transformers model, or local folder, that embeds their strategies.
embedder: sentence-transformers/all-MiniLM-L6-v2
# The tables that `dvc repro` draws. For a study of your own: results/<study>/tables
tables: results/reference/retention/tables
# And those for the figures of a study of objectives.
objective_tables: results/reference/elite_replay
