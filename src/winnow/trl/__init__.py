"""EliteReplay and its measures for TRL. They override private methods, so TRL is pinned."""

from importlib.util import find_spec

if not find_spec("trl"):
    raise ImportError("winnow.trl needs TRL: pip install 'winnow-study[trl]'")

from winnow.trl.callback import DiversityCallback
from winnow.trl.trainer import EliteReplayTrainer

__all__ = ["DiversityCallback", "EliteReplayTrainer"]
