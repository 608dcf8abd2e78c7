# The tables that `dvc repro` draws. For a study of your own: results/<study>/tables
tables: results/reference/retention
# And those for the figures of a study of objectives.
objective_tables: results/reference/elite_replay
