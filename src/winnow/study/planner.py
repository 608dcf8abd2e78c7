"""Where a study's jobs stand, and how each is put together from settings and files."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from winnow.study import connections, contents, layout
from winnow.study.code import VERSIONS, stage_code
from winnow.study.job import Job
from winnow.study.lineages import sharers

Needs = tuple[dict[str, Any], dict[str, list[str]]]  # settings, inputs
ACTING = "model sampling server agent sandbox world"


class Place(NamedTuple):
    """Where in a study a job stands. Jobs for a whole seed or study leave the rest unset."""

    seed: int | None = None
    lineage: str = ""
    generation: int = 0
    shard: int = 0


class Planner:
    """For each stage, a subclass has a method `_<stage>` that gives its `Needs`."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.folder = f"results/{settings['name']}"
        self.on_policy = any(lineage["objective"] for lineage in settings["lineages"].values())
        self._owners: dict[Place, Place] = {}
        self._jobs: dict[tuple[str, Place], Job] = {}

    # What a Snakemake rule asks for.

    def outputs(self, stage: str) -> dict[str, str]:
        full_weights = self.settings["rl"]["weights"] == "full"
        return layout.outputs(self.folder, stage, self.on_policy, full_weights)

    def log(self, stage: str) -> str:
        return layout.side_file(self.folder, stage, "logs", "log")

    def benchmark(self, stage: str) -> str:
        return layout.side_file(self.folder, stage, "benchmarks", "tsv")

    def job(self, stage: str, wildcards: Mapping[str, str]) -> Job:
        seed, generation = wildcards.get("seed"), int(wildcards.get("generation") or 0)
        at = (wildcards.get("lineage") or "", generation, int(wildcards.get("shard") or 0))
        return self._job(stage, Place(None if seed is None else int(seed), *at))

    def _places(self) -> list[Place]:
        return [
            Place(seed, lineage, generation)
            for seed in self.settings["seeds"]
            for lineage in self.settings["lineages"]
            for generation in range(1, self.settings["generations"] + 1)
        ]

    def _owner(self, place: Place) -> Place:
        """A shared generation lies with the first lineage that has it, or else the first listed."""
        if place.shard:
            return self._owner(place._replace(shard=0))._replace(shard=place.shard)
        if place not in self._owners:
            names = sharers(self.settings, place.lineage, place.generation)
            places = [place._replace(lineage=name) for name in names]
            folder = layout.generation_folder(self.folder)
            started = (other for other in places if Path(_format(folder, other)).exists())
            self._owners |= dict.fromkeys(places, next(started, places[0]))
        return self._owners[place]

    def _job(self, stage: str, place: Place) -> Job:
        if (stage, place) not in self._jobs:
            settings, inputs = getattr(self, f"_{stage}")(place)  # each rule has such a method
            parts = [
                settings[key]["kind"]
                for key in ("world", "sandbox", "objective")
                if key in settings
            ]
            parts += [settings["retention"]["generations"]] if "retention" in settings else []
            outputs = {name: _format(path, place) for name, path in self.outputs(stage).items()}
            provenance = outputs.pop("provenance")
            version, code = VERSIONS[stage], stage_code(stage, parts)
            label, log = _label(stage, place), _format(self.log(stage), place)
            job = Job(stage, version, code, settings, inputs, outputs, provenance, label, log)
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
        for name in settings.keys() & set(connections.SECTIONS):
            settings[name] = connections.without_connection(settings[name])
        if "world" in settings and self._world_files:
            settings["world_files"] = self._world_files
        return settings | {"seed": place.seed, "generation": place.generation}

    @cached_property
    def _world_files(self) -> dict[str, str]:
        return contents.of_world(self.settings["world"])

    def _pinned(self, section: str) -> Needs:
        named = {key: self.settings[section][key] for key in ("name", "revision")}
        return named | contents.of_model(named["name"]), {}

    def _policy(self, place: Place) -> dict[str, list[str]]:
        """The model of a generation. A place with none has that of the first."""
        if place.generation > 1:
            weights = "checkpoint" if self.on_policy else "adapter"
        elif self.settings["rl"]["warm_start"]:
            weights = "warm_adapter"
        else:
            return self._files("model", place)
        files = self._files(f"model {weights} {weights}_config", place)
        return dict(zip(("model", "adapter", "adapter_config"), files.values(), strict=True))


def so_far(place: Place) -> list[Place]:
    return [place._replace(generation=number) for number in range(1, place.generation + 1)]


def _format(pattern: str, place: Place) -> str:
    return pattern.format(
        seed=place.seed,
        lineage=place.lineage,
        generation=f"{place.generation:02}",
        shard=place.shard,
    )


def _label(stage: str, place: Place) -> str:
    seed = f"seed {place.seed} " if place.seed is not None else ""
    model = f"{place.lineage} generation {place.generation} " if place.lineage else ""
    return seed + model + stage + f" {place.shard}" * bool(place.shard)
