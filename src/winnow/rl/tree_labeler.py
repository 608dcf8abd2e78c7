"""A labeler that needs no model: it reads a solution's approach from its parse tree."""

from collections.abc import Sequence

from winnow.errors import WinnowError
from winnow.rl.labeler import Solution
from winnow.util.seeds import digest
from winnow.worlds import Approach, TaskWorld


class TreeLabeler:
    name = "parse_tree"

    def __init__(self, world: TaskWorld) -> None:
        if len(world.approaches) < 2 or type(world).approaches_in is TaskWorld.approaches_in:
            raise WinnowError(
                f"labeler.kind is parse_tree, but {type(world).__name__} does not tell approaches "
                "apart. Give it two or more `approaches`, and define `approaches_in(reply)`; see "
                "docs/own-task.md."
            )
        self._world = world

    def vocabulary(
        self, seeds: Sequence[Solution], known: Sequence[Approach], size: int
    ) -> list[Approach]:
        return list(known[:size])

    def plausible(self, questions: Sequence[str], labels: Sequence[Approach]) -> list[list[str]]:
        """Put the labels in a random order for each question, since it cannot read one."""
        names = [approach.name for approach in labels]
        return [sorted(names, key=lambda name: digest(question, name)) for question in questions]

    def label(self, solutions: Sequence[Solution], labels: Sequence[Approach]) -> list[str | None]:
        """Give each solution the most distinctive of the approaches that it shows."""
        names = {approach.name for approach in labels}
        shown = (self._world.approaches_in(solution.reply) for solution in solutions)
        return [next((name for name in own if name in names), None) for own in shown]
