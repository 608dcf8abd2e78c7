# The tables that `dvc repro` draws. For a study of your own: results/<study>/tables
tables: results/reference/quick
