"""What the agent acts in. A world poses tasks and judges outcomes."""

from winnow.worlds.protocol import Attempt, Outcome, Task, World

__all__ = ["Attempt", "Outcome", "Task", "World"]
