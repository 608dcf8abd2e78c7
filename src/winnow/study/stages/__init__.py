"""One module for each rule of the workflow. Its `run` reads a job's inputs and writes its outputs.

`run` may add facts about how it ran to `job.facts`, which go into the job's provenance.
"""
