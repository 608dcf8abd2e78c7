"""The tree of a study's lineages: how each generation is made, and which lineages share it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from winnow.config.retention_spec import rule_in_effect
from winnow.config.settings import Guard, Lineage, Objective, Retention, Study, TrainingSettings

_FIRST_GUARDED = 3  # generation 1 has no verdict but `inconclusive`


class GenerationFolder(NamedTuple):
    """A generation and its folder, which is the same for all lineages that share it."""

    seed: int
    lineage: str
    generation: int
    folder: Path


class LineageTree:
    def __init__(self, study: Study, runs: Path | None = None) -> None:
        self._study = study
        self._runs = runs or Path("results", study.name, "runs")
        self._folders: dict[tuple[int, str, int], Path] = {}

    def objective(self, name: str, generation: int) -> Objective | None:
        return self._maker(name, generation).objective

    def retention(self, name: str, generation: int) -> Retention:
        """The rule with its share of rehearsal filled in. Its `steps` are part of `training`."""
        rule = self._maker(name, generation).retention or Retention()
        share = self._study.rehearsal.share if rule.rehearsal is None else rule.rehearsal
        return rule.model_copy(update={"rehearsal": share, "steps": None})

    def guard(self, name: str, generation: int) -> Guard | None:
        return self._maker(name, generation).guard if generation >= _FIRST_GUARDED else None

    def guard_since(self, name: str, generation: int) -> int | None:
        """The generation of the first verdict that the guard acts on."""
        fork = self._maker(name, generation).fork
        first = max(fork.generation if fork else 0, _FIRST_GUARDED)
        return first - 1 if self.guard(name, generation) else None

    def training(self, name: str, generation: int) -> TrainingSettings:
        rule, shared = self._maker(name, generation).retention, self._study.training
        own = {"steps": rule.steps, "epochs": None} if rule and rule.steps else {}
        return shared.model_copy(update=own)

    def folder(self, seed: int, name: str, generation: int) -> Path:
        """The folder of a generation.

        A shared one lies with the lineage that has got furthest in it under today's rule. If none
        has begun, it lies with the first that has such a folder, or else with the first listed.
        """
        if (seed, name, generation) not in self._folders:
            runs = self._runs / f"seed_{seed}"
            sharers = self._sharers(name, generation)
            folders = [runs / sharer / f"generation_{generation:02}" for sharer in sharers]
            owner = max(folders, key=lambda it: (self._finished(it, name, generation), it.exists()))
            self._folders |= {(seed, sharer, generation): owner for sharer in sharers}
        return self._folders[seed, name, generation]

    def folders(self) -> list[GenerationFolder]:
        """Every generation, by seed, then lineage, then number."""
        return [
            GenerationFolder(seed, name, generation, self.folder(seed, name, generation))
            for seed in self._study.seeds
            for name in self._study.lineages
            for generation in range(1, self._study.generations + 1)
        ]

    def models_in(self, generation: int) -> int:
        """The number of different models that a generation has, over all seeds and lineages."""
        first_sharers = {self._sharers(name, generation)[0] for name in self._study.lineages}
        return len(self._study.seeds) * len(first_sharers)

    def _finished(self, folder: Path, name: str, generation: int) -> int:
        """The number of finished jobs in a generation's folder, if today's rule began it."""
        guard = self.guard(name, generation)
        with suppress(OSError, ValueError, KeyError):
            stored = json.loads((folder / "provenance/retain.json").read_bytes())["settings"]
            rules = (Retention(**stored["retention"]), self.retention(name, generation))
            then, now = (rule_in_effect(rule, guard, generation) for rule in rules)
            if (then, bool(stored["guard"])) != (now, bool(guard)):
                return 0
        with suppress(OSError, ValueError, KeyError):
            stored = json.loads((folder / "provenance/train_rl.json").read_bytes())["settings"]
            if Objective(**stored["objective"]) != self.objective(name, generation):
                return 0
        return len(list(folder.glob("provenance/*.json")))

    def _maker(self, name: str, generation: int) -> Lineage:
        """The lineage whose rule or objective makes a generation: before a fork, its parent."""
        lineage = self._study.lineages[name]
        if lineage.fork and generation < lineage.fork.generation:
            return self._maker(lineage.fork.lineage, generation)
        return lineage

    def _sharers(self, name: str, generation: int) -> list[str]:
        """The lineages that have been trained as this one so far, itself included."""
        names = list(self._study.lineages)
        for earlier in range(generation, 1, -1):
            own = self._recipe(name, earlier)
            names = [other for other in names if self._recipe(other, earlier) == own]
        return names

    def _recipe(self, name: str, generation: int) -> object:
        guard = self.guard(name, generation)
        rule = rule_in_effect(self.retention(name, generation), guard, generation)
        since, training = self.guard_since(name, generation), self.training(name, generation)
        return self.objective(name, generation) or (rule, guard, since, training)
