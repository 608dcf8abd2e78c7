# winnow run --slurm, or snakemake --profile profiles/slurm. docs/clusters.md describes it.
# Add your slurm_account and slurm_partition under default-resources, in a copy.
executor: slurm
jobs: 100
resources: [gpu=1000]  # in place of the count on the machine that submits
latency-wait: 60
keep-going: true
retries: 2  # a retry goes on from the job's journal, with more memory and time

default-resources:
  runtime: 240 * attempt  # minutes, for the rules that load no model

# Short jobs that always follow one another share a place in the queue.
groups:
  retain: train
  train_lora: train
  evaluate: score
  tally: score
  tables: results
  rl_tables: results
  figures: results
