"""The tree of a study's lineages: where each file lies, which for a shared one is one place."""

import json
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

from winnow.config.retention_spec import rule_in_effect
from winnow.config.settings import Objective, Retention, Study
from winnow.study.recipes import STUDY, Recipes, rollout_params, without
from winnow.study.stage_files import GENERATION_STAGES, PREPARED, GenerationFolder

_PLAYING = ("sampling", "agent", "sandbox", "world", "offline", "humaneval", "diversity")


class LineageTree(Recipes):
    def __init__(self, study: Study, runs: Path | None = None) -> None:
        super().__init__(study)
        self._runs = runs or Path("results", study.name, "runs")
        # Each choice is made once, since the folders change while a study runs.
        self._sharers, self._owner = cache(self._find_sharers), cache(self._choose_owner)
        self._variant, self.generation = cache(self._choose_variant), cache(self._locate)

    def folder(self, seed: int, name: str, generation: int) -> Path:
        """The folder of a generation's rollouts."""
        return self.generation(seed, name, generation).folder

    def folders(self) -> list[GenerationFolder]:
        """Every generation, by seed, then lineage, then number."""
        return [
            self.generation(seed, name, generation)
            for seed in self._study.seeds
            for name in self._study.lineages
            for generation in range(1, self._study.generations + 1)
        ]

    def prepared(self, what: str, seed: int, name: str, generation: int | None = None) -> Path:
        """Where a lineage finds a file that its generations start from, such as its `model`."""
        rule, path = PREPARED[what]
        maker = self.maker(name, generation) if generation else name
        if what == "warm_start":
            seed = self.settings(maker, 1).warm_start.seed_for(seed)
        return self._runs / path.format(seed=seed, variant=self._variant(rule, seed, maker))

    def weights(self, seed: int, name: str, generation: int) -> Path | None:
        """The folder of what a generation adds to the base model. The first may add nothing."""
        if generation > 1:
            folder = "checkpoint" if self._study.on_policy else "adapter"
            return self.generation(seed, name, generation).file(folder)
        is_started = self.settings(name, 1).rl.warm_start
        return self.prepared("warm_start", seed, name, 1) if is_started else None

    def with_the_studys_own(self, rule: str) -> str:
        """The first lineage for which a preparation is as under the study's settings, if any."""
        names = (
            it for it in self._study.lineages if self.recipe(rule, it) == self.recipe(rule, STUDY)
        )
        return next(names, STUDY)

    def models_in(self, generation: int) -> int:
        """The number of different models that a generation has, over all seeds and lineages."""
        return len(self._study.seeds) * len(set(self._sharers("train", generation).values()))

    def _locate(self, seed: int, name: str, generation: int) -> GenerationFolder:
        sharers = {stage: self._sharers(stage, generation)[name] for stage in GENERATION_STAGES}
        folders = {stage: self._owner(seed, generation, it) for stage, it in sharers.items()}
        elsewhere = {stage: it for stage, it in folders.items() if it != folders["rollout"]}
        return GenerationFolder(seed, name, generation, folders["rollout"], elsewhere)

    def _find_sharers(self, stage: str, generation: int) -> dict[str, tuple[str, ...]]:
        """For each lineage, those that share a stage with it, itself included."""
        groups = defaultdict(list)
        for name in self._study.lineages:
            groups[self.recipe(stage, name, generation)].append(name)
        return {name: tuple(group) for group in groups.values() for name in group}

    def _choose_owner(self, seed: int, generation: int, sharers: tuple[str, ...]) -> Path:
        """The folder of all that just these lineages share of a generation.

        It is that of the lineage which has got furthest in it under today's rule and settings. If
        none has begun, it is the first that exists, or else that of the first lineage listed.
        """
        folders = [self._runs / f"seed_{seed}/{it}/generation_{generation:02}" for it in sharers]
        if len(begun := [folder for folder in folders if folder.exists()]) < 2:
            return (begun or folders)[0]
        rules = [
            rule
            for stage, it in GENERATION_STAGES.items()
            for rule in it.rules.split()
            if self._sharers(stage, generation)[sharers[0]] == sharers
        ]
        return max(begun, key=lambda folder: self._finished(folder, rules, sharers[0], generation))

    def _finished(
        self, folder: Path, rules: list[str], name: str, generation: int
    ) -> tuple[int, int]:
        """Count a folder's finished jobs of some rules: those with today's settings, and all."""
        jobs = {}
        for rule in rules:
            with suppress(OSError, ValueError, KeyError):
                provenance = json.loads((folder / "provenance" / f"{rule}.json").read_bytes())
                jobs[rule] = provenance["settings"]
        guard = self.guard(name, generation)
        with suppress(ValueError, KeyError):
            both = (Retention(**jobs["retain"]["retention"]), self.retention(name, generation))
            then, now = (rule_in_effect(rule, guard, generation) for rule in both)
            if (then, bool(jobs["retain"]["guard"])) != (now, bool(guard)):
                return 0, 0
        with suppress(ValueError, KeyError):
            if Objective(**jobs["train_rl"]["objective"]) != self.objective(name, generation):
                return 0, 0
        own = self.settings(name, generation)
        today = own.model_dump(include={*_PLAYING, "rl"}) | {
            "training": self.training(name, generation).model_dump(),
            "rollout": rollout_params(own.rollout, generation),
            "evaluation": without(own.evaluation, "k"),
        }
        changed = sum(
            any(
                stored.get(section, {}).get(key, value) != value
                for section, values in today.items()
                for key, value in values.items()
            )
            for stored in jobs.values()
        )
        return (0 if changed else len(jobs)), len(jobs)

    def _choose_variant(self, rule: str, seed: int, name: str) -> str:
        """Name a preparation after a lineage that has made it, or else the first that needs it."""
        if (recipe := self.recipe(rule, name)) == self.recipe(rule, STUDY):
            return ""
        folder = self._runs / ("" if rule.startswith("pin_") else f"seed_{seed}") / "provenance"
        variants = (f".{it}" for it in self._study.lineages if self.recipe(rule, it) == recipe)
        return max(variants, key=lambda variant: (folder / f"{rule}{variant}.json").exists())
