"""Running a study."""

from winnow.config.load import ROOT
from winnow.study.job import Job
from winnow.study.plan import Plan

__all__ = ["ROOT", "Job", "Plan"]
