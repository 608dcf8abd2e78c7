"""What the agent acts in. A world poses tasks and judges outcomes."""

from winnow.records.archive import Approach
from winnow.worlds.protocol import Attempt, Outcome, Task, World
from winnow.worlds.task_world import TaskWorld

__all__ = ["Approach", "Attempt", "Outcome", "Task", "TaskWorld", "World"]
