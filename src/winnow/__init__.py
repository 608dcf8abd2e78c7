"""Train a model on its own verified successes, and measure how it narrows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from winnow.errors import WinnowError

if TYPE_CHECKING:
    from winnow.diagnosis.diversity.projection import strategy_diversity
    from winnow.logs.diagnose import diagnose
    from winnow.logs.retain import retain
    from winnow.worlds.check import check

__version__ = "0.2.0"
__all__ = ["WinnowError", "check", "diagnose", "retain", "strategy_diversity"]
# Loaded on first use, since the Snakefile imports this package with only Snakemake installed.
_HOMES = {
    "check": "worlds.check",
    "diagnose": "logs.diagnose",
    "retain": "logs.retain",
    "strategy_diversity": "diagnosis.diversity.projection",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'winnow' has no attribute {name!r}")
    return getattr(import_module(f"winnow.{_HOMES[name]}"), name)
