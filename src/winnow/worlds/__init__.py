"""What the agent acts in. A world poses tasks and judges outcomes."""

from winnow.worlds.protocol import Approach, Attempt, Outcome, Task, World
from winnow.worlds.stationary import TaskWorld

__all__ = ["Approach", "Attempt", "Outcome", "Task", "TaskWorld", "World"]
