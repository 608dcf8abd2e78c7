"""Measure the two things that the archive search depends on, before a study spends hours on it.

    python benchmarks/search.py labeler --set labeler.name=HuggingFaceTB/SmolLM2-1.7B-Instruct
    python benchmarks/search.py rewrites --adapter FOLDER_OF_THE_WARM_START

`labeler` gives the share of the tasks' own solutions whose parse tree shows the approach that the
labeler chose for them. `rewrites` asks the model to rewrite one of those solutions toward an
approach that it lacks, and gives the share of rewrites whose parse tree shows that approach.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from winnow.config.layers import read_study
from winnow.config.settings import StartedModel, Study
from winnow.errors import WinnowError
from winnow.model.sampling.local import LocalPolicy
from winnow.records import State
from winnow.rl.labeler import Solution
from winnow.rl.open_labeler import open_labeler
from winnow.rl.rewrites import question_of, rewrite_task
from winnow.rollout.agent import Agent, judged_groups
from winnow.rollout.episode import Round
from winnow.worlds import TaskWorld
from winnow.worlds.registry import build_world


class Rewrite(NamedTuple):
    state: State
    parent: str
    target: str


def agreement(study: Study, world: TaskWorld, states: Sequence[State]) -> dict[str, Any]:
    """Label among the world's known approaches, since only those can be checked."""
    solutions = [
        Solution(question_of(world.task(state)), reply)
        for state in states
        for reply in state["task"]["solutions"]
        if world.approaches_in(reply)
    ]
    with open_labeler(study.labeler, world, study.model) as labeler:
        labels = labeler.label(solutions, world.approaches)
    shown = [world.approaches_in(solution.reply) for solution in solutions]
    fits = Counter(name for names in shown for name in names)
    given: dict[str, Counter[str | None]] = defaultdict(Counter)
    for label, names in zip(labels, shown, strict=True):
        given[names[0]][label] += 1
    return {
        "labeler": labeler.name,
        "solutions": len(solutions),
        "agreement": share([label in names for label, names in zip(labels, shown, strict=True)]),
        "majority_agreement": round(max(fits.values()) / len(solutions), 3),
        "refused": labels.count(None),
        "labels_by_most_distinctive_approach": given,
    }


def rewrites_of(world: TaskWorld, state: State, count: int, rng: Random) -> list[Rewrite]:
    """Aim at what another of the task's solutions shows. If none differs, aim at any approach."""
    parent = rng.choice(solutions := state["task"]["solutions"])
    lacking = [it.name for it in world.approaches if it.name not in world.approaches_in(parent)]
    possible = {name for solution in solutions for name in world.approaches_in(solution)}
    targets = [name for name in lacking if name in possible] or lacking
    return [Rewrite(state, parent, it) for it in rng.sample(targets, min(count, len(targets)))]


def obedience(
    study: Study, world: TaskWorld, states: Sequence[State], agent: Agent, seed: int
) -> dict[str, Any]:
    """Plain samples of the same tasks are the control, since they may show a target unasked."""
    rng, named = Random(seed), {approach.name: approach for approach in world.approaches}
    asked = [it for state in states for it in rewrites_of(world, state, study.search.targets, rng)]
    conditions = {
        "rewrites": [
            rewrite_task(world.task(it.state), named[it.target], it.parent) for it in asked
        ],
        "plain_samples": [world.task(it.state) for it in asked],
    }
    result: dict[str, Any] = {"model": study.model.name}
    for condition, tasks in conditions.items():
        at, posed = Round(seed, 1, "search", 1), [it.state for it in asked]
        groups = judged_groups(agent, world, posed, study.search.attempts, at, tasks)
        attempts = [
            (rewrite, episode.messages[-1].content or "", episode.success)
            for rewrite, group in zip(asked, groups, strict=True)
            for episode in group
        ]
        hits = [(it.target in world.approaches_in(reply), right) for it, reply, right in attempts]
        result[condition] = {
            "attempts": len(attempts),
            "shows_target": share([shows for shows, _ in hits]),
            "correct": share([right for _, right in hits]),
            "correct_and_shows_target": share([shows and right for shows, right in hits]),
            "same_as_parent": share(
                [world.canonical(reply) == world.canonical(it.parent) for it, reply, _ in attempts]
            ),
        }
    return result


def share(outcomes: Sequence[bool]) -> float | None:
    return round(sum(outcomes) / len(outcomes), 3) if outcomes else None


def measured(asked: argparse.Namespace) -> dict[str, Any]:
    study = read_study(asked.config or [Path("elite_replay")], asked.set).study
    world = build_world(study.world, study.sandbox)
    if not isinstance(world, TaskWorld):
        raise WinnowError("The search needs a world of tasks. Set world.kind to sql.")
    states = [
        state
        for state in world.training_states(asked.seed, study.search.questions)
        if any(map(world.approaches_in, state["task"].get("solutions") or ()))
    ]
    if not states:
        raise WinnowError("No task has `solutions` in which the world's `approaches_in` finds any.")
    if asked.measure == "labeler":
        return agreement(study, world, states)
    if asked.adapter and not (asked.adapter / "adapter_model.safetensors").exists():
        raise WinnowError(f"{asked.adapter} holds no adapter_model.safetensors. Name its folder.")
    model = StartedModel(**study.model.model_dump(), start=asked.adapter)
    agent = Agent(LocalPolicy.load(model, study.sampling))
    return obedience(study, world, states, agent, asked.seed)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=["labeler", "rewrites"])
    parser.add_argument("--config", type=Path, action="append", help="elite_replay by default")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--adapter", type=Path, help="a warm start, for `rewrites`")
    parser.add_argument("--seed", type=int, default=100, help="one that the study does not use")
    try:
        print(json.dumps(measured(parser.parse_args()), indent=1))
    except WinnowError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
