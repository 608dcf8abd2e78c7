"""The jobs that a study of objectives adds, and which settings and files each one depends on."""

from functools import cached_property
from typing import Any

from winnow.study import contents
from winnow.study.lineages import rule_at
from winnow.study.planner import ACTING, Needs, Place, Planner, so_far

_OF_A_LEARNER = ("rank", "alpha", "pack_tokens", "gradient_checkpointing", "four_bit")


class OnPolicyPlanner(Planner):
    @property
    def _archives(self) -> list[str]:
        objectives = (lineage["objective"] or {} for lineage in self.settings["lineages"].values())
        replayed = {it["archive"] for it in objectives if it.get("kind") == "elite_replay"}
        sampled = "sampled" in replayed or self.settings["search"]["control"]
        return ["searched", *["sampled"] * sampled] if replayed else []

    @property
    def _pins_a_labeler(self) -> bool:
        return bool(self._archives) and not self.settings["labeler"]["url"]

    @property
    def _before_training(self) -> list[str]:
        kinds = {(it["objective"] or {}).get("kind") for it in self.settings["lineages"].values()}
        needed = {
            "warm_start": self.settings["rl"]["warm_start"],
            "search": self._archives,
            "sample_archive": "sampled" in self._archives,
            "preserve": "dph_f" in kinds,
        }
        return [stage for stage, wanted in needed.items() if wanted]

    def _tallying(self, place: Place) -> list[str]:
        at_an_end = place.generation in (1, self.settings["generations"])
        transfers = at_an_end and bool(self.settings["benchmarks"])
        return ["tally", *["transfer"] * transfers] if self.on_policy else []

    def _rl(self, *keys: str) -> dict[str, Any]:
        return {key: self.settings["rl"][key] for key in keys}

    def _pin_labeler(self, place: Place) -> Needs:
        return self._pinned("labeler")

    def _warm_start(self, place: Place) -> Needs:
        settings = self._use("model training sandbox world", place) | self._rl("questions")
        settings["training"] = settings["training"] | {
            "steps": self.settings["rl"]["warm_start"],
            "epochs": None,
        }
        return settings, self._files("model", place)

    def _search(self, place: Place) -> Needs:
        settings = self._use(f"{ACTING} labeler search", place)
        settings["search"] = {k: v for k, v in settings["search"].items() if k != "control"}
        pin = "" if self.settings["labeler"]["url"] else "labeler"
        return settings, self._policy(place) | self._files(pin, place)

    def _sample_archive(self, place: Place) -> Needs:
        settings, inputs = self._search(place)
        return settings, inputs | self._files("searched search_episodes", place)

    def _preserve(self, place: Place) -> Needs:
        return self._use(ACTING, place) | self._rl("questions", "attempts"), self._policy(place)

    def _train_rl(self, place: Place) -> Needs:
        objective = rule_at(self.settings, place.lineage, place.generation)
        settings = self._use("model sampling agent sandbox world rl", place)
        settings["objective"] = objective
        settings["training"] = {key: self.settings["training"][key] for key in _OF_A_LEARNER}
        before = so_far(place)[-2]
        reads = {"elite_replay": objective["archive"], "dph_f": "surveyed", "setpo": "embedder"}
        inputs = self._policy(before) | self._files(reads.get(objective["kind"], ""), place)
        return settings, inputs | self._files("optimiser" * (before.generation > 1), before)

    def _tally(self, place: Place) -> Needs:
        return self._use("sandbox world", place), self._files("evaluation_episodes", place)

    def _transfer(self, place: Place) -> Needs:
        settings = self._use("model sampling server sandbox benchmarks", place)
        return settings | {"questions": self._public_questions}, self._policy(place)

    @cached_property
    def _public_questions(self) -> dict[str, dict[str, str]]:
        worlds = {n: {"kind": "sql", "options": {"data": n}} for n in self.settings["benchmarks"]}
        return {name: contents.of_world(world) for name, world in worlds.items()}

    def _rl_tables(self, place: Place) -> Needs:
        places, seeds = self._places(), map(Place, self.settings["seeds"])
        inputs = self._files("tallies", *places) | self._files(" ".join(self._archives), *seeds)
        inputs |= self._files("steps", *(at for at in places if at.generation > 1))
        inputs |= self._files(
            "transfer", *(at for at in places if "transfer" in self._tallying(at))
        )
        settings = {key: self.settings[key] for key in ("seeds", "generations")}
        return settings | {"lineages": list(self.settings["lineages"])}, inputs
