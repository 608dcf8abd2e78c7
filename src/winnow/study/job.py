"""One job of the workflow: the inputs, outputs and params that its rule declares."""

from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, Self, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter

from winnow.config import settings as config
from winnow.records import read_record
from winnow.records.study import Pin
from winnow.study.connections import with_connection
from winnow.study.stage_files import STAGE_OF_FILE, GenerationFolder
from winnow.util.files import known_hash
from winnow.util.seeds import digest


class JobSettings(BaseModel):
    """A rule's params, with their types. One that the rule does not declare is absent."""

    model: config.ModelSettings
    warm_start: config.WarmStartSettings
    embedder: config.EmbedderSettings
    labeler: config.LabelerSettings
    summariser: config.SummariserSettings
    server: config.ServerSettings
    sampling: config.SamplingSettings
    agent: config.AgentSettings
    sandbox: config.SandboxSettings
    world: config.WorldSettings
    rollout: config.RolloutSettings
    rehearsal: config.RehearsalSettings
    retention: config.Retention
    guard: config.Guard | None
    guard_since: int | None
    training: config.TrainingSettings
    objective: config.Objective
    rl: config.RlSettings
    search: config.SearchSettings
    evaluation: config.EvaluationSettings
    benchmarks: dict[config.BenchmarkName, config.Benchmark]
    offline: config.OfflineSettings
    humaneval: config.HumanEvalSettings
    diversity: config.DiversitySettings
    loop: Literal["rl", "rejection"]
    study: config.Study
    name: str
    warm_starts: dict[str, int]
    seeds: list[int]
    lineages: list[str]
    generations: int
    folders: list[GenerationFolder]

    @classmethod
    def of(cls, params: dict[str, Any]) -> Self:
        values = {name: _type_of(name).validate_python(value) for name, value in params.items()}
        return cls.model_construct(**values)


@cache
def _type_of(param: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(JobSettings)[param])


class Job(BaseModel):
    """One job. `code` and `data_files` hold those files' hashes from when the run was planned."""

    model_config = ConfigDict(ser_json_inf_nan="constants")  # world.options may hold .inf
    rule: str
    module: str
    version: int
    params: dict[str, Any]
    inputs: dict[str, list[Path]]
    outputs: dict[str, list[Path]]
    provenance: Path
    log: Path
    label: str
    code: dict[str, str] = {}
    data_files: dict[str, str] = {}
    local_models: dict[str, str] = {}  # where the config says that each now lies, by its section
    companions: list[Path] = []  # the provenance files of the jobs that can share its server
    facts: dict[str, Any] = {}
    # The wildcards. A job for a whole seed or study leaves the rest as they are here.
    seed: int = 0
    lineage: str = ""
    generation: int = 0
    variant: str = ""  # of a preparation: a dot and the lineage whose overrides it has
    shard: int = 0

    @cached_property
    def settings(self) -> JobSettings:
        return JobSettings.of({name: with_connection(name, it) for name, it in self.params.items()})

    def input(self, name: str) -> Path:
        (path,) = self.inputs[name]
        return path

    def input_list(self, name: str) -> list[Path]:
        return self.inputs.get(name, [])

    def inputs_of(self, generation: GenerationFolder) -> dict[str, Path]:
        """A generation's own files, by name, among inputs that have one for each generation."""
        files = {name: generation.file(file) for name, file in self._file_names.items()}
        return {name: file for name, file in files.items() if file in self._input_set}

    @cached_property
    def _file_names(self) -> dict[str, str]:
        names = {name: paths[0].name for name, paths in self.inputs.items() if paths}
        return {name: file for name, file in names.items() if file in STAGE_OF_FILE}

    @cached_property
    def _input_set(self) -> set[Path]:
        return set(self.input_files)

    def pin(self, section: str) -> Pin:
        """A pinned input. A local folder is pinned by its content, and so may have moved."""
        pin = read_record(self.input(section), Pin)
        return pin.model_copy(update={"name": self.local_models.get(section, pin.name)})

    def output(self, name: str) -> Path:
        (path,) = self.outputs[name]
        return path

    @property
    def input_files(self) -> list[Path]:
        return list(dict.fromkeys(path for paths in self.inputs.values() for path in paths))

    @property
    def output_files(self) -> list[Path]:
        return [path for paths in self.outputs.values() for path in paths]

    @property
    def input_hashes(self) -> dict[str, list[str]]:
        return {name: list(map(known_hash, paths)) for name, paths in self.inputs.items()}


def job_file(provenance: Path) -> Path:
    """Where the workflow leaves a job for the process that runs it."""
    return Path(".snakemake", "jobs", f"{digest(str(provenance))}.json")


def spent_file(log: Path) -> Path:
    """The file that says when a job worked, when it loaded models, and its peak memory."""
    return log.with_suffix(".spent.json")
