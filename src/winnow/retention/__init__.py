"""Pure functions from a lineage's history to its next training set."""

from winnow.retention.history import Export, History, Rule

__all__ = ["Export", "History", "Rule"]
