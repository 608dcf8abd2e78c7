"""One module for each rule of the workflow. Its `run` reads a job's inputs and writes its outputs.

`run` may return facts about how it ran, for the job's provenance.
"""
