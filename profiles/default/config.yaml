# Each job's provenance file says whether it is finished and current; see workflow/rules/common.smk.
# So Snakemake need not ask what to do with the files of a job that was killed.
rerun-incomplete: true
# The workflow takes a lock of its own, which a killed run does not leave behind.
nolock: true
