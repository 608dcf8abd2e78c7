"""Which finished jobs must run again, and why. Finished work is neither lost nor mixed.

Each job records its `provenance`: its settings, and hashes of its inputs, `code` and `data_files`.
The `snakemake_hook` asks for the `changes` since then, shows the `plan`, and keeps what is
`replaced`.
"""
