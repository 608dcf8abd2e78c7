"""What the agent acts in. A world poses tasks and judges outcomes."""

from winnow.worlds.protocol import Attempt, Outcome, Task, World
from winnow.worlds.stationary import TaskWorld

__all__ = ["Attempt", "Outcome", "Task", "TaskWorld", "World"]
