"""The jobs of a study, and which settings and files each one depends on."""

from collections.abc import Iterator
from typing import Any

from winnow.config.retention_spec import needs
from winnow.config.settings import Retention
from winnow.study.job import Job
from winnow.study.lineages import rule_at
from winnow.study.on_policy import OnPolicyPlanner
from winnow.study.planner import ACTING, Needs, Place, so_far

_OF_EACH_EXPORT = ("standing", "gradients")  # the other files sum up all generations so far
_SHARDED = {"rollout": "rollout", "evaluate": "evaluation"}  # and the section of each
_EXTRAS = {"offline": "runs", "humaneval": "problems"}  # and the setting that turns each on


class Plan(OnPolicyPlanner):
    """A job gets just the settings that it uses, so a change reruns no more than it touches."""

    def jobs(self) -> Iterator[Job]:
        """Every job once, each after those that it needs."""
        yield from self._run_jobs()
        gathering = ["tables", *["rl_tables"] * self.on_policy, "figures", "report", "snapshot"]
        yield from (self._job(stage, Place()) for stage in gathering)

    def _run_jobs(self) -> Iterator[Job]:
        pins = ["pin_model", "pin_embedder", *["pin_labeler"] * self._pins_a_labeler]
        yield from (self._job(stage, Place()) for stage in pins)
        training = ["train_rl"] if self.on_policy else ["retain", "train_lora"]
        for seed in self.settings["seeds"]:
            owners = {self._owner(place) for place in self._places() if place.seed == seed}
            first = [self._job(training[0], place) for place in owners if place.generation > 1]
            wanted = {file for job in first for file in job.input_files}
            if any("rehearsal" in job.inputs for job in first):
                yield self._job("rehearse", Place(seed))
            yield from (self._job(stage, Place(seed)) for stage in self._before_training)
            for place in sorted(owners, key=lambda place: (place.generation, place.lineage)):
                if place.generation > 1:
                    yield from (self._job(stage, place) for stage in training)
                extras = [stage for stage in _EXTRAS if self._takes(stage, place)]
                for stage in ("rollout", "verify", "replay", "evaluate", *extras, "embed"):
                    yield from (
                        self._job(f"{stage}_shard", at) for at in self._shards(stage, place)
                    )
                    yield self._job(stage, place)
                if place.generation == 1:
                    yield self._job("fit_projection", Place(seed))
                for stage in ("diversity", "archive", *self._tallying(place)):
                    yield self._job(stage, place)
                if self._files("gradients", place)["gradients"][0] in wanted:
                    yield self._job("gradients", place)

    def _takes(self, stage: str, place: Place) -> bool:
        own, last = self.settings[stage], self.settings["generations"]
        is_due = (place.generation - 1) % own["every"] == 0 or place.generation == last
        return bool(own[_EXTRAS[stage]]) and is_due

    def _retaining(self) -> list[Place]:
        return [place for place in self._places() if place.generation > 1 and not self.on_policy]

    def _shards(self, stage: str, place: Place) -> list[Place]:
        count = self.settings[_SHARDED[stage]]["shards"] if stage in _SHARDED else 1
        return [place._replace(shard=number) for number in range(1, count + 1) if count > 1]

    def _in_shards(
        self, stage: str, place: Place, settings: dict[str, Any], inputs: dict[str, list[str]]
    ) -> Needs:
        """A shard is the same job on some of the worlds. The whole one reads their journals."""
        if place.shard:
            return settings | {"shard": place.shard}, inputs
        journals = self._files(f"{stage}_journal", *self._shards(stage, place))
        return settings, inputs | {"journals": journals[f"{stage}_journal"]}

    # Each stage's settings and inputs.

    def _pin_model(self, place: Place) -> Needs:
        return self._pinned("model")

    def _pin_embedder(self, place: Place) -> Needs:
        return self._pinned("embedder")

    def _rehearse(self, place: Place) -> Needs:
        sizes = {key: self.settings["rehearsal"][key] for key in ("source", "prompts", "answers")}
        if sizes["source"] != "own":
            sizes["pack_tokens"] = self.settings["training"]["pack_tokens"]
        return self._use("model sampling", place) | sizes, self._policy(place)

    def _gradients(self, place: Place) -> Needs:
        first = self._files("export", place._replace(generation=1))["export"]
        inputs = self._files("model export", place) | {"first_export": first}
        return self._use("model training", place), inputs

    def _retain(self, place: Place) -> Needs:
        """A rule waits only for what it reads, so a new embedder retrains no plain window."""
        rule = rule_at(self.settings, place.lineage, place.generation)
        guard, earlier = rule.pop("guard", None), so_far(place)[:-1]
        rule.pop("steps", None)
        inputs = self._files("export verification", *earlier)
        for name in needs(Retention(**rule), guard is not None):
            inputs |= self._files(name, *(earlier if name in _OF_EACH_EXPORT else earlier[-1:]))
        inputs |= self._files("rehearsal" if rule["rehearsal"] else "", place)
        return self._use("", place) | {"retention": rule, "guard": guard}, inputs

    def _train_lora(self, place: Place) -> Needs:
        settings = self._use("model training", place)
        if steps := rule_at(self.settings, place.lineage, place.generation)["steps"]:
            settings["training"] = settings["training"] | {"steps": steps, "epochs": None}
        return settings, self._files("model training_set", place)

    def _rollout(self, place: Place) -> Needs:
        rollout = dict(self.settings["rollout"])
        first_attempts = rollout.pop("first_attempts")
        rollout |= {"attempts": first_attempts} if place.generation == 1 else {}
        before = so_far(place._replace(shard=0))[-2:-1]
        inputs = self._policy(place) | self._files("fleet", *before)
        return self._in_shards(
            "rollout", place, self._use(ACTING, place) | {"rollout": rollout}, inputs
        )

    _rollout_shard = _rollout

    def _verify(self, place: Place) -> Needs:
        return self._use("sandbox world", place), self._files("episodes states", place)

    def _replay(self, place: Place) -> Needs:
        inputs = self._files("episodes states export", *so_far(place))
        inputs |= self._files("fleet", place) | self._files("replays", *so_far(place)[-2:-1])
        return self._use("sandbox world", place), inputs

    def _evaluate(self, place: Place) -> Needs:
        settings = self._use(f"{ACTING} evaluation", place)
        return self._in_shards("evaluate", place, settings, self._policy(place))

    _evaluate_shard = _evaluate

    def _offline(self, place: Place) -> Needs:
        sizes = {key: self.settings["offline"][key] for key in ("runs", "episodes")}
        return self._use(ACTING, place) | {"offline": sizes}, self._policy(place)

    def _humaneval(self, place: Place) -> Needs:
        asked = self.settings["humaneval"]
        sampling = {key: asked[key] for key in ("temperature", "max_new_tokens")}
        own = {"problems": asked["problems"], "sampling": sampling}
        return self._use("model server sandbox", place) | own, self._policy(place)

    def _embed(self, place: Place) -> Needs:
        inputs = self._files("embedder episodes verification evaluation_episodes", place)
        return self._use("summariser", place), inputs

    def _fit_projection(self, place: Place) -> Needs:
        first = Place(place.seed, next(iter(self.settings["lineages"])), 1)
        return {}, self._files("strategies embeddings", first)

    def _diversity(self, place: Place) -> Needs:
        inputs = self._files("strategies embeddings evaluation", *so_far(place))
        loop = {"loop": "rl" if self.on_policy else "rejection"}
        return self._use("diversity", place) | loop, inputs | self._files("projection", place)

    def _archive(self, place: Place) -> Needs:
        inputs = self._files("export strategies diversity", place)
        return self._use("", place), inputs | self._files("archive", *so_far(place)[-2:-1])

    def _tables(self, place: Place) -> Needs:
        places = self._places()
        inputs = self._files("fleet verification replays evaluation diversity archive", *places)
        inputs |= self._files("timing", *places)
        for stage in _EXTRAS:
            inputs |= self._files(stage, *(at for at in places if self._takes(stage, at)))
        inputs |= self._files("retained training", *self._retaining())
        inputs |= self._files("steps" * self.on_policy, *(at for at in places if at.generation > 1))
        inputs |= self._files("model embedder", place)
        # The lineages are listed apart, since a job's JSON sorts its keys.
        return {"study": self.settings, "lineages": list(self.settings["lineages"])}, inputs

    def _figures(self, place: Place) -> Needs:
        tables = "measures growth" if self.on_policy else "buffer"
        return {}, self._files(f"generations niches points basins study {tables}", place)

    def _report(self, place: Place) -> Needs:
        settings = {key: self.settings[key] for key in ("name", "seeds", "generations")}
        inputs = self._files("diversity strategies evaluation_episodes", *self._places())
        inputs |= self._files("retained", *self._retaining())
        return settings | {"lineages": list(self.settings["lineages"])}, inputs

    def _snapshot(self, place: Place) -> Needs:
        return {}, {"runs": [job.provenance for job in self._run_jobs()]}
