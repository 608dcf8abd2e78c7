"""From a config to the jobs of a study: their files, settings and fingerprints.

The Snakefile imports this, so it may need nothing that Snakemake does not itself install.
"""

from winnow.plan.job import Job
from winnow.plan.settings import ROOT, complete_settings, read_config
from winnow.plan.study import Plan

__all__ = ["ROOT", "Job", "Plan", "complete_settings", "read_config"]
