"""How each stage of each lineage is made. Lineages share the stages whose recipes are the same.

A recipe holds the settings that a stage's rules list under `params`, and the recipes of the stages
that they read. A test holds it to `workflow/rules/`.
"""

import json
from functools import cache
from typing import Any

from pydantic import BaseModel

from winnow.config.overrides import settings_of
from winnow.config.retention_spec import needs, rule_in_effect
from winnow.config.settings import (
    Guard,
    Lineage,
    Objective,
    Retention,
    RolloutSettings,
    Study,
    TrainingSettings,
)
from winnow.util.seeds import digest

STUDY = ""  # in place of a lineage's name, for the study's own settings
RL_TRAINING = ("rank", "alpha", "pack_tokens", "gradient_checkpointing", "four_bit")
_RL_WARM_START = ("questions", "warm_start", "rewrite_examples")
_FIRST_GUARDED = 3  # generation 1 has no verdict but `inconclusive`


def only(section: BaseModel, *keys: str) -> dict[str, Any]:
    """A rule lists just the settings that it uses, so a change reruns no more than it touches."""
    return section.model_dump(include=set(keys))


def without(section: BaseModel, *keys: str) -> dict[str, Any]:
    return section.model_dump(exclude=set(keys))


def rollout_params(rollout: RolloutSettings, generation: int) -> dict[str, Any]:
    """Generation 1 makes `first_attempts` attempts in place of `attempts`."""
    attempts = rollout.first_attempts if generation == 1 else rollout.attempts
    return without(rollout, "first_attempts") | {"attempts": attempts}


def warm_start_params(own: Study) -> dict[str, Any]:
    """The disk world's lessons depend on which niches are in play, and not on what hosts hold."""
    world = own.world.model_dump()
    if own.world.kind == "disk":
        world = without(own.world, "mode", "stock", "initial_items", "capacity", "absent")
        world["regrowth"] = dict.fromkeys(own.world.regrowth, 0.0)
    rewrites = only(own.rl, "rewrite_examples") if own.rl.rewrite_examples else {}
    return {
        "warm_start": own.warm_start if own.warm_start.steps else {},
        "training": without(own.training, "steps", "epochs") if own.rl.warm_start else {},
        "rl": only(own.rl, *_RL_WARM_START) if own.rl.warm_start else rewrites,
        "world": world,
    }


def rehearsal_training(own: Study) -> dict[str, Any]:
    """People's answers are taken only if they fit in a pack."""
    return only(own.training, "pack_tokens") if own.rehearsal.source != "own" else {}


class Recipes:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._settings = {name: settings_of(study, name) for name in study.lineages}
        self.recipe = cache(self._recipe)

    def maker(self, name: str, generation: int) -> str:
        """The lineage whose rule and settings make a generation: before a fork, its parent."""
        fork = self._study.lineages[name].fork if name != STUDY else None
        is_before = fork and generation < fork.generation
        return self.maker(fork.lineage, generation) if fork and is_before else name

    def settings(self, name: str, generation: int | None = None) -> Study:
        """The study's settings with a lineage's overrides, by default as they are after a fork."""
        maker = self.maker(name, generation) if generation else name
        return self._study if name == STUDY else self._settings[maker]

    def objective(self, name: str, generation: int) -> Objective | None:
        return self._lineage(name, generation).objective

    def retention(self, name: str, generation: int) -> Retention:
        """The rule with its share of rehearsal filled in. Its `steps` are part of `training`."""
        rule = self._lineage(name, generation).retention or Retention()
        usual = self.settings(name, generation).rehearsal.share
        share = usual if rule.rehearsal is None else rule.rehearsal
        return rule.model_copy(update={"rehearsal": share, "steps": None})

    def guard(self, name: str, generation: int) -> Guard | None:
        return self._lineage(name, generation).guard if generation >= _FIRST_GUARDED else None

    def guard_since(self, name: str, generation: int) -> int | None:
        """The generation of the first verdict that the guard acts on."""
        fork = self._lineage(name, generation).fork
        first = max(fork.generation if fork else 0, _FIRST_GUARDED)
        return first - 1 if self.guard(name, generation) else None

    def training(self, name: str, generation: int) -> TrainingSettings:
        rule = self._lineage(name, generation).retention
        own = {"steps": rule.steps, "epochs": None} if rule and rule.steps else {}
        return self.settings(name, generation).training.model_copy(update=own)

    def _lineage(self, name: str, generation: int) -> Lineage:
        return self._study.lineages[self.maker(name, generation)]

    def _recipe(self, stage: str, name: str, generation: int | None = None) -> str:
        """A hash of all that decides a stage's results. A preparation has no generation."""
        if generation is None:
            parts = self._of_a_preparation(stage, name)
        else:
            parts = self._of_a_generation(stage, name, generation) if generation else []
        return digest(json.dumps(parts, sort_keys=True, default=BaseModel.model_dump))

    def _of_a_preparation(self, stage: str, name: str) -> list[object]:
        own = self.settings(name)
        match stage:
            case "pin_model" | "pin_embedder" | "pin_labeler":
                return [only(getattr(own, stage.removeprefix("pin_")), "name", "revision")]
            case "warm_start":
                first = self.settings(name, 1)
                is_used = first.warm_start.steps or first.rl.warm_start
                return [first.model, is_used and [warm_start_params(first), first.sandbox]]
            case "fit_projection":
                return [self.recipe("embed", name, 1)]
            case "rehearse":
                read = [own.sampling, without(own.rehearsal, "share"), rehearsal_training(own)]
            case "search":
                read = [*_acting(own), own.labeler, without(own.search, "control")]
            case "preserve":
                read = [*_acting(own), only(own.rl, "questions", "attempts")]
        return [self.recipe("warm_start", name), *read]

    def _of_a_generation(self, stage: str, name: str, generation: int) -> list[object]:
        own = self.settings(name, generation)

        def now(*stages: str) -> list[object]:
            return [self.recipe(it, name, generation) for it in stages]

        match stage:
            case "train":
                return self._of_training(name, generation)
            case "rollout":
                before = self.recipe("rollout", name, generation - 1)
                rollout = rollout_params(own.rollout, generation)
                return [*now("train"), before, *_acting(own), rollout]
            case "gradients":
                return [*now("rollout"), own.training]
            case "evaluate":
                return [*now("train"), *_acting(own), without(own.evaluation, "k")]
            case "offline":
                return [*now("train"), *_acting(own), without(own.offline, "every")]
            case "humaneval":
                return [*now("train"), own.server, own.sandbox, without(own.humaneval, "every")]
            case "transfer":
                return [*now("train"), own.sampling, own.server, own.sandbox, own.benchmarks]
            case "embed":
                return [*now("rollout", "evaluate"), own.embedder, own.summariser]
        before = self.recipe("diversity", name, generation - 1)
        return [*now("embed"), before, own.diversity, own.evaluation.k]

    def _of_training(self, name: str, generation: int) -> list[object]:
        if generation == 1:
            return [self.recipe("warm_start", name)]
        own, maker = self.settings(name, generation), self.maker(name, generation)
        if objective := self.objective(name, generation):
            reads = {"elite_replay": "search", "dph_f": "preserve", "setpo": "pin_embedder"}
            prepared = objective.kind in reads and self.recipe(reads[objective.kind], maker)
            before = self.recipe("train", name, generation - 1)
            playing = [own.sampling, own.agent, own.sandbox, own.world]
            playing += [own.server] * (own.rl.sampler == "server")
            return [before, objective, prepared, *playing, own.rl, only(own.training, *RL_TRAINING)]
        guard = self.guard(name, generation)
        rule = rule_in_effect(self.retention(name, generation), guard, generation)
        stages = {"standing": "diversity", "archive": "diversity", "gradients": "gradients"}
        read = {"rollout", *(stages.get(it, "rollout") for it in needs(rule, bool(guard)))}
        return [
            *(self.recipe(stage, name, generation - 1) for stage in sorted(read)),
            bool(rule.rehearsal) and self.recipe("rehearse", maker),
            *(rule, guard, self.guard_since(name, generation), self.training(name, generation)),
        ]


def _acting(own: Study) -> list[object]:
    return [own.sampling, own.server, own.agent, own.sandbox, own.world]
