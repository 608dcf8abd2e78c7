"""The jobs of a study, and which settings and files each one depends on."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from winnow.files import content_hash
from winnow.plan import layout
from winnow.plan.code import VERSIONS, stage_code
from winnow.plan.connections import without_connection
from winnow.plan.job import Job
from winnow.plan.lineages import rule_at, sharers
from winnow.plan.rules import needs

Needs = tuple[dict[str, Any], dict[str, list[str]]]  # settings, inputs
_ACTING = "model sampling server agent sandbox world"
_OF_EACH_EXPORT = ("standing", "gradients")  # the other files sum up all generations so far


class Place(NamedTuple):
    """Where in a study a job stands. Jobs for a whole seed or study leave the rest unset."""

    seed: int | None = None
    lineage: str = ""
    generation: int = 0


class Plan:
    """A job gets just the settings that it uses, so a change reruns no more than it touches."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.folder = f"results/{settings['name']}"
        self._owners: dict[Place, Place] = {}
        self._jobs: dict[tuple[str, Place], Job] = {}
        sizes = {
            "offline": settings["offline"]["runs"],
            "humaneval": settings["humaneval"]["problems"],
        }
        self._extras = [stage for stage, size in sizes.items() if size]

    # What a Snakemake rule asks for.

    def outputs(self, stage: str) -> dict[str, str]:
        return layout.outputs(self.folder, stage)

    def log(self, stage: str) -> str:
        return layout.side_file(self.folder, stage, "logs", "log")

    def benchmark(self, stage: str) -> str:
        return layout.side_file(self.folder, stage, "benchmarks", "tsv")

    def job(self, stage: str, wildcards: Mapping[str, str]) -> Job:
        seed, generation = wildcards.get("seed"), int(wildcards.get("generation") or 0)
        lineage = wildcards.get("lineage") or ""
        return self._job(stage, Place(None if seed is None else int(seed), lineage, generation))

    def jobs(self) -> Iterator[Job]:
        """Every job once, each after those that it needs."""
        yield from self._run_jobs()
        for stage in ("tables", "figures", "report", "snapshot"):
            yield self._job(stage, Place())

    def _run_jobs(self) -> Iterator[Job]:
        yield from (self._job(stage, Place()) for stage in ("pin_model", "pin_embedder"))
        for seed in self.settings["seeds"]:
            owners = {self._owner(place) for place in self._places() if place.seed == seed}
            retains = [self._job("retain", place) for place in owners if place.generation > 1]
            wanted = {file for job in retains for file in job.input_files}
            if any("rehearsal" in job.inputs for job in retains):
                yield self._job("rehearse", Place(seed))
            for place in sorted(owners, key=lambda place: (place.generation, place.lineage)):
                if place.generation > 1:
                    yield from (self._job(stage, place) for stage in ("retain", "train_lora"))
                for stage in ("rollout", "verify", "replay", "evaluate", *self._extras, "embed"):
                    yield self._job(stage, place)
                if place.generation == 1:
                    yield self._job("fit_projection", Place(seed))
                yield from (self._job(stage, place) for stage in ("diversity", "archive"))
                if self._files("gradients", place)["gradients"][0] in wanted:
                    yield self._job("gradients", place)

    def _places(self) -> list[Place]:
        return [
            Place(seed, lineage, generation)
            for seed in self.settings["seeds"]
            for lineage in self.settings["lineages"]
            for generation in range(1, self.settings["generations"] + 1)
        ]

    def _owner(self, place: Place) -> Place:
        """A shared generation lies with the first lineage that has it, or else the first listed."""
        if place not in self._owners:
            names = sharers(self.settings, place.lineage, place.generation)
            places = [place._replace(lineage=name) for name in names]
            folder = layout.generation_folder(self.folder)
            started = (other for other in places if Path(_format(folder, other)).exists())
            self._owners |= dict.fromkeys(places, next(started, places[0]))
        return self._owners[place]

    def _job(self, stage: str, place: Place) -> Job:
        if (stage, place) not in self._jobs:
            settings, inputs = getattr(self, f"_{stage}")(place)
            parts = [settings[key]["kind"] for key in ("world", "sandbox") if key in settings]
            parts += [settings["retention"]["generations"]] if "retention" in settings else []
            outputs = {name: _format(path, place) for name, path in self.outputs(stage).items()}
            provenance = outputs.pop("provenance")
            version, code = VERSIONS[stage], stage_code(stage, parts)
            label = _label(stage, place)
            job = Job(stage, version, code, settings, inputs, outputs, provenance, label)
            self._jobs[stage, place] = job
        return self._jobs[stage, place]

    def _files(self, names: str, *places: Place) -> dict[str, list[str]]:
        """The named files of some places."""
        owners = [self._owner(place) if place.generation else place for place in places]
        patterns = {name: self.outputs(layout.WRITER[name])[name] for name in names.split()}
        return {name: [_format(path, at) for at in owners] for name, path in patterns.items()}

    def _use(self, sections: str, place: Place) -> dict[str, Any]:
        settings = {section: self.settings[section] for section in sections.split()}
        if "model" in settings:  # its name and revision come from the pin
            settings["model"] = {key: settings["model"][key] for key in ("device", "dtype")}
        for name in settings.keys() & {"server", "summariser"}:
            settings[name] = without_connection(settings[name])
        if "world" in settings and self._world_files:
            settings["world_files"] = self._world_files
        return settings | {"seed": place.seed, "generation": place.generation}

    @cached_property
    def _world_files(self) -> dict[str, str]:
        options = self.settings["world"]["options"].values()
        values = (item for it in options for item in (it if isinstance(it, list) else [it]))
        hashes: dict[str, str] = {}
        for name in (value for value in values if isinstance(value, str)):
            with suppress(OSError):  # text that is too long to be a name
                hashes |= {name: content_hash(Path(name))} if Path(name).is_file() else {}
        return hashes

    def _policy(self, place: Place) -> dict[str, list[str]]:
        return self._files(
            "model adapter adapter_config" if place.generation > 1 else "model", place
        )

    # Each stage's settings and inputs.

    def _pin_model(self, place: Place) -> Needs:
        return {key: self.settings["model"][key] for key in ("name", "revision")}, {}

    def _pin_embedder(self, place: Place) -> Needs:
        return self.settings["embedder"], {}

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
        guard, earlier = rule.pop("guard", None), _so_far(place)[:-1]
        rule.pop("steps", None)
        inputs = self._files("export verification", *earlier)
        for name in needs(rule, guard is not None):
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
        inputs = self._policy(place) | self._files("fleet", *_so_far(place)[-2:-1])
        return self._use(_ACTING, place) | {"rollout": rollout}, inputs

    def _verify(self, place: Place) -> Needs:
        return self._use("sandbox world", place), self._files("episodes states", place)

    def _replay(self, place: Place) -> Needs:
        inputs = self._files("episodes states export", *_so_far(place))
        inputs |= self._files("fleet", place) | self._files("replays", *_so_far(place)[-2:-1])
        return self._use("sandbox world", place), inputs

    def _evaluate(self, place: Place) -> Needs:
        return self._use(f"{_ACTING} evaluation", place), self._policy(place)

    def _offline(self, place: Place) -> Needs:
        return self._use(f"{_ACTING} offline", place), self._policy(place)

    def _humaneval(self, place: Place) -> Needs:
        sampling = dict(self.settings["humaneval"])
        own = {"problems": sampling.pop("problems"), "sampling": sampling}
        return self._use("model server sandbox", place) | own, self._policy(place)

    def _embed(self, place: Place) -> Needs:
        inputs = self._files("embedder episodes verification evaluation_episodes", place)
        return self._use("summariser", place), inputs

    def _fit_projection(self, place: Place) -> Needs:
        first = Place(place.seed, next(iter(self.settings["lineages"])), 1)
        return {}, self._files("strategies embeddings", first)

    def _diversity(self, place: Place) -> Needs:
        inputs = self._files("strategies embeddings evaluation", *_so_far(place))
        return self._use("diversity", place), inputs | self._files("projection", place)

    def _archive(self, place: Place) -> Needs:
        inputs = self._files("export strategies diversity", place)
        return self._use("", place), inputs | self._files("archive", *_so_far(place)[-2:-1])

    def _tables(self, place: Place) -> Needs:
        places = self._places()
        inputs = self._files("fleet verification replays evaluation diversity archive", *places)
        inputs |= self._files(" ".join(["timing", *self._extras]), *places)
        inputs |= self._files("retained training", *(at for at in places if at.generation > 1))
        inputs |= self._files("model embedder", place)
        # The lineages are listed apart, since a job's JSON sorts its keys.
        return {"study": self.settings, "lineages": list(self.settings["lineages"])}, inputs

    def _figures(self, place: Place) -> Needs:
        return {}, self._files("generations niches points basins buffer study", place)

    def _report(self, place: Place) -> Needs:
        settings = {key: self.settings[key] for key in ("name", "seeds", "generations")}
        inputs = self._files("diversity strategies evaluation_episodes", *self._places())
        inputs |= self._files("retained", *(at for at in self._places() if at.generation > 1))
        return settings | {"lineages": list(self.settings["lineages"])}, inputs

    def _snapshot(self, place: Place) -> Needs:
        return {}, {"runs": [job.provenance for job in self._run_jobs()]}


def _so_far(place: Place) -> list[Place]:
    return [place._replace(generation=number) for number in range(1, place.generation + 1)]


def _format(pattern: str, place: Place) -> str:
    return pattern.format(
        seed=place.seed, lineage=place.lineage, generation=f"{place.generation:02}"
    )


def _label(stage: str, place: Place) -> str:
    seed = f"seed {place.seed} " if place.seed is not None else ""
    model = f"{place.lineage} generation {place.generation} " if place.lineage else ""
    return seed + model + stage
