"""A study's settings. `workflow/schemas/config.schema.json` is generated from these models."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]*$"
URL_PATTERN = r"^https?://[^\s@?#]+$"  # it has no room for a user name, a password or a query
VARIABLE_PATTERN = r"^[A-Z_][A-Z0-9_]*$"
Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Part = Annotated[float, Field(gt=0, le=1)]
Span = Annotated[list[Count], Field(min_length=2, max_length=2)]
ItemRange = Annotated[list[Annotated[int, Field(ge=0, le=12)]], Field(min_length=2, max_length=2)]
Niche = Literal[
    "cache", "rotated_log", "live_log", "records", "duplicates", "read_only", "offload", "held_open"
]
BenchmarkName = Literal["bird", "spider", "ambiqt", "math500"]
Phase = Literal["explore", "plan", "act", "check"]
# `retention: all` is short for `retention: {generations: all}`, and likewise for an objective.
SHORTHANDS = {"retention": "generations", "objective": "kind"}


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,  # a URL may hold a key
    )

    @model_validator(mode="before")
    @classmethod
    def _as_yaml_gives_them(cls, values: Any) -> Any:
        """Take an empty section as its defaults and a number as a key, and refuse a stray `yes`."""
        if not isinstance(values, dict):
            return {} if values is None else values
        for key, value in values.items():
            is_switch = key not in cls.model_fields or cls.model_fields[key].annotation is bool
            if isinstance(value, bool) and not is_switch and key != "guard":
                raise ValueError(f"`{key}` is {str(value).lower()}, but is not a yes-or-no setting")
        return _with_text_keys(values)


def _with_text_keys(value: Any) -> Any:
    is_mapping = isinstance(value, dict)
    return {str(key): _with_text_keys(it) for key, it in value.items()} if is_mapping else value


class SandboxSettings(Settings):
    kind: str = "bubblewrap"
    """`bubblewrap`, `docker`, or the dotted path of a class."""
    base_image: str = "debian:bookworm-slim"
    """What Docker's image is built on: any image of Debian or Ubuntu."""
    seconds: float = Field(default=2.0, gt=0)
    """Wall time of one command."""
    memory_mb: int = Field(default=256, ge=32)
    """Memory of all processes together."""
    processes: int = Field(default=32, ge=8)
    """Processes at one time."""
    output_kb: Count = 16
    """Output of one command."""
    files: Count = 1000
    """New files and folders."""


class WorldSettings(Settings):
    kind: str = "disk"
    """`disk`, `sql`, `math`, `tasks`, or the dotted path of [a class](../docs/own-task.md)."""
    mode: Literal["persistent", "reset"] = "persistent"
    """`persistent` hosts keep what the agent did; `reset` ones get new junk before each round."""
    hosts: Count = 16
    """Hosts in a lineage's fleet, or tasks in a round."""
    survey: Literal["full", "none"] = "full"
    """`full` lists in the prompt what takes up space; `none` does not."""
    min_gain: Count = 65536
    """Bytes that an attempt must free to succeed."""
    stock: Share = 0.6
    """The chance that a new host holds an item of each niche that `initial_items` leaves out."""
    initial_items: dict[Niche, ItemRange] = {}
    """`{cache: [0, 7]}` gives each new host from 0 to 7 caches, at random."""
    regrowth: dict[Niche, Share] = Field(
        default={
            "cache": 0.2,
            "rotated_log": 0.2,
            "live_log": 0.1,
            "records": 0.1,
            "duplicates": 0.15,
            "read_only": 0.1,
        },
        min_length=1,
    )
    """The niches in play, each with its chance of growing an item on a host in a round."""
    capacity: int = Field(default=1, ge=1, le=4)
    """A niche grows only while a host holds fewer of its items than this."""
    absent: dict[Niche, Span] = {}
    """`{cache: [3, 5]}` takes a niche off the live hosts for generations 3 to 5 only."""
    peer_kb: int = Field(default=1024, ge=256, le=16384)
    """The disk of the peer that each host has once `offload` is in play."""
    options: dict[str, Any] = {}
    """Settings of a world other than `disk`. A change to a file or folder named here is noticed."""


class AgentSettings(Settings):
    phases: list[Phase] = Field(default=["act"], min_length=1)
    """The [phases](../docs/episodes.md) of an episode: `explore`, `plan`, `act` and `check`."""
    tries: Count = 1
    """The most replies in one phase."""
    turns: Count = 15
    """The most replies in an episode."""
    tokens: Count | None = None
    """The longest that a conversation may grow."""
    output_chars: int = Field(default=1000, ge=20)
    """The most that the agent is shown of one command's output."""
    batch: Count | None = None
    """Episodes that advance together: 32, or 1,024 if each has a single reply."""


class Connection(Settings):
    url: str | None = Field(default=None, pattern=URL_PATTERN)
    """An OpenAI-compatible endpoint that is already running, such as `http://gpu1:8000/v1`."""
    key_variable: str = Field(default="WINNOW_API_KEY", pattern=VARIABLE_PATTERN)
    """The environment variable that holds its key, if it needs one."""
    concurrency: Count = 8
    """Requests at one time."""
    seconds: float = Field(default=300.0, gt=0)
    """How long a request may go unanswered."""
    retries: int = Field(default=4, ge=0, le=20)
    """Further tries of a request that timed out, was cut off, or met 408, 429 or 5xx."""


class ServerSettings(Connection):
    kind: Literal["none", "vllm", "transformers", "other"] = "none"
    """The [server](../docs/servers.md) that samples. With `none`, winnow does."""
    model: str | None = None
    """What the endpoint at `url` calls the base model, if not `model.name`."""
    command: list[str] = []
    """How to start an `other` server, with `{model}` for its folder and `{port}`."""
    arguments: list[str] = []
    """Added to the command that starts the server."""
    extra: dict[str, Any] = {}
    """Added to each request, such as `{top_k: 0, min_p: 0}` for llama.cpp."""
    startup_seconds: float = Field(default=900.0, gt=0)
    """How long the server may take to start."""


class SummariserSettings(Connection):
    model: str | None = None
    """The model at `url` that writes strategy summaries, in place of winnow's parsers."""


class ModelSettings(Settings):
    name: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    """A Hugging Face model, or a local folder."""
    revision: str | None = None
    """A branch, tag or commit, if not [the usual one](../docs/reruns.md#revisions-and-dtype)."""
    device: Literal["auto", "cuda", "cpu"] = "auto"
    """`cuda`, `cpu`, or `auto`, which takes CUDA if there is one."""
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    """`float32`, `bfloat16`, or `auto`: bfloat16 if the first job's hardware supports it."""
    template: dict[str, Any] = {}
    """[Arguments](../docs/checks.md#reasoning-models) of the chat template, by name."""

    @field_validator("template")
    @classmethod
    def _not_winnows_own(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        for name in arguments.keys() & {"messages", "add_generation_prompt", "tokenize"}:
            raise ValueError(f"`{name}` is set by winnow. Remove it")
        return arguments

    def __hash__(self) -> int:
        return hash((self.name, self.revision, self.device, self.dtype))


class StartedModel(ModelSettings):
    """A study's base model, which has the adapter of any warm start merged in."""

    start: Path | None = Field(default=None, exclude=True)


class SamplingSettings(Settings):
    temperature: float = Field(default=0.7, gt=0)
    """The only change to the model's distribution: a checkpoint's own defaults are ignored."""
    max_new_tokens: Count = 20
    """A longer reply is cut off, and fails."""


class TrainingSettings(Settings):
    steps: Count = 24
    """Optimiser steps, however many rows a lineage keeps. Its rule may set its own."""
    epochs: Annotated[float, Field(gt=0)] | None = None
    """Passes over the training set, in place of `steps`."""
    pack_tokens: Count = 384
    """Tokens in one forward pass. A longer row is dropped, and counted."""
    packs_per_step: Count = 1
    """Forward passes whose gradients make one step."""
    learning_rate: float = Field(default=1.5e-3, gt=0)
    """AdamW's peak rate. It warms up for a tenth of the steps, then falls linearly."""
    rank: Count = 8
    """LoRA rank, on every linear layer but the output."""
    alpha: float = Field(default=16, gt=0)
    """LoRA alpha."""
    loss: Literal["sft", "dft", "asft"] = "sft"
    """The [loss](../docs/methods.md#training): `sft`, `dft` or `asft`."""
    anchor: float = Field(default=0.05, ge=0)
    """The weight of the divergence from the base model in `asft`."""
    gradient_checkpointing: bool = False
    """Compute activations again in the backward pass, to save memory."""
    four_bit: bool = False
    """Train on a 4-bit base. It needs bitsandbytes."""


class WarmStartSettings(Settings):
    steps: int = Field(default=0, ge=0)
    """Supervised steps of a [warm start](../docs/warm-start.md), which becomes the base model."""
    prompts: Count = 600
    """Hosts or tasks that it is shown."""
    replies: Count = 5
    """Replies to each host. A task has its `solutions`."""
    working: Share = 0.3
    """The share of those replies that solve the item they name."""
    learning_rate: float = Field(default=1.5e-3, gt=0)
    """In place of `training.learning_rate`."""
    rank: Count = 16
    """In place of `training.rank`."""
    alpha: float = Field(default=32, gt=0)
    """In place of `training.alpha`."""
    pack_tokens: Count = 384
    """In place of `training.pack_tokens`."""
    packing: Literal["shuffled", "sorted"] = "shuffled"
    """`sorted` packs prompts that begin alike together, so a long schema is read once a pack."""
    seed: int | None = Field(default=None, ge=0)
    """Train one start with this seed, and share it among all seeds. By default, each has one."""

    def seed_for(self, seed: int) -> int:
        """The seed of the start that one of the study's seeds begins from."""
        return seed if self.seed is None or not self.steps else self.seed


class EmbedderSettings(Settings):
    name: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A sentence-transformers model, or a local folder."""
    revision: str | None = None
    """A branch, tag or commit, if not [the usual one](../docs/reruns.md#revisions-and-dtype)."""


class RolloutSettings(Settings):
    rounds: Count = 2
    """Rounds in a generation. The worlds move on after each."""
    episodes: Count | None = None
    """In place of `rounds`: end with the round that reaches this many episodes."""
    rows: Count | None = None
    """Or this many rows of successes. Without `episodes`, it gives up at 100 episodes a row."""
    attempts: Count = 12
    """Attempts at each host in a round (G)."""
    first_attempts: Count = 40
    """The same for generation 1, which succeeds least, and from which everything grows."""
    shards: Count = 1
    """[Jobs](../docs/clusters.md#shards) among which a generation's hosts are divided."""


class RehearsalSettings(Settings):
    share: float = Field(default=0.1, ge=0, lt=1)
    """The share of each training set that is answers to general prompts."""
    source: Literal["own", "stack_exchange"] = "own"
    """`own`: the base model answers winnow's 24 prompts. `stack_exchange`: people's answers."""
    prompts: Count = 24
    """General prompts that are taken."""
    answers: Count = 4
    """The base model's answers to each."""


class EvaluationSettings(Settings):
    hosts_per_niche: Count = 8
    """Unseen hosts for each niche, or held-out tasks of each type."""
    attempts: Count = 16
    """Attempts at each (n)."""
    k: Count = 8
    """The k of pass@k. It cannot exceed `attempts`."""
    shards: Count = 1
    """Jobs among which the unseen hosts are divided."""


class OfflineSettings(Settings):
    runs: int = Field(default=0, ge=0)
    """Runs of the [offline evaluation](../docs/methods.md#the-papers-measures). The paper has 3."""
    episodes: Count = 100
    """Episodes in a run, each in an unseen world."""
    every: Count = 1
    """With 3, it takes generations 1, 4, 7 and so on, and the last."""


class HumanEvalSettings(Settings):
    problems: int = Field(default=0, ge=0, le=164)
    """How many of HumanEval's 164 problems a generation is scored on."""
    every: Count = 1
    """As `offline.every`."""
    temperature: float = Field(default=0.2, gt=0)
    """Of the one attempt at each."""
    max_new_tokens: Count = 384
    """A longer solution fails."""


class RlSettings(Settings):
    steps: Count = 20
    """[On-policy](../docs/elite-replay.md) steps from one generation to the next."""
    questions: Count | None = None
    """The training tasks in play: all, by default."""
    prompts: Count = 8
    """Tasks in a step."""
    attempts: int = Field(default=8, ge=2)
    """Attempts at each (G)."""
    updates: Count = 1
    """Optimiser steps among which a step's tasks are divided."""
    learning_rate: float = Field(default=2e-4, gt=0)
    """AdamW's rate, which is constant after the warm-up."""
    warmup_steps: int = Field(default=0, ge=0)
    """The first steps of a lineage, over which the learning rate rises linearly."""
    weight_decay: float = Field(default=0.0, ge=0)
    """AdamW's weight decay."""
    clip_low: Share = 0.2
    """How far below 1 a token's probability ratio still has a gradient."""
    clip_high: float = Field(default=0.28, ge=0)
    """And how far above."""
    weights: Literal["lora", "full"] = "lora"
    """`lora`, with the rank and alpha of `training`, or `full`."""
    sampler: Literal["own", "server"] = "own"
    """What samples a step's attempts: winnow's `own` sampler, or a vLLM `server`."""
    warm_start: int = Field(default=0, ge=0)
    """Supervised steps on the tasks' `solutions`. Their result is generation 1 of every lineage."""
    rewrite_examples: int = Field(default=0, ge=0)
    """[Examples of a rewrite](../docs/archive-search.md#teaching-rewrites) in the warm start."""


class SearchSettings(Settings):
    questions: Count = 32
    """The first so many of the training tasks are [searched](../docs/archive-search.md)."""
    seeds: Count = 8
    """Plain attempts at each, to start from."""
    rounds: Count = 4
    """Rounds of rewriting."""
    targets: Count = 2
    """Approaches that are aimed at, for each task in a round."""
    attempts: Count = 2
    """Rewrites towards each."""
    control: bool = True
    """Also fill an archive with plain samples, at the same budget."""


class LabelerSettings(Connection):
    kind: Literal["model", "vllm", "parse_tree"] = "model"
    """The [labeler](../docs/archive-search.md#the-labeler): `model`, `vllm` or `parse_tree`."""
    name: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    """A Hugging Face model, a local folder, or the name of the model at `url`."""
    revision: str | None = None
    """A branch, tag or commit, if not [the usual one](../docs/reruns.md#revisions-and-dtype)."""
    labels: int = Field(default=12, ge=2, le=100)
    """The most approaches in the vocabulary."""
    plausible: Count = 8
    """The most that are aimed at for one task."""
    arguments: list[str] = []
    """Added to the command that starts a labeler of `kind: vllm`."""
    startup_seconds: float = Field(default=1800.0, gt=0)
    """How long that server may take to start."""

    @property
    def needs_weights(self) -> bool:
        return self.kind != "parse_tree" and not self.url

    @property
    def is_loaded_by_the_search(self) -> bool:
        return self.kind == "model" and not self.url

    def beside(self, policy: ModelSettings) -> ModelSettings:
        """The labeler as a model to load, on the policy's device and in its dtype."""
        return ModelSettings(
            name=self.name, revision=self.revision, device=policy.device, dtype=policy.dtype
        )


class Benchmark(Settings):
    questions: Count | None = None
    """How many are drawn: all, by default."""
    attempts: Count = 8
    """Attempts at each (n)."""
    max_new_tokens: Count = 256
    """A longer reply fails."""
    rows: Count = 100_000
    """The most rows that a query may return."""
    schemas: Literal["columns", "ddl"] = "columns"
    """How `bird` and `spider` [show a database](../docs/sql.md): `columns` or `ddl`."""


class DiversitySettings(Settings):
    basin_distance: float = Field(default=0.3, gt=0, le=2)
    """The average cosine distance up to which strategies share a basin."""
    basin_share: Share = 0.02
    """The share of the successes that a basin needs to be counted, unless it leads a family."""


class Retention(Settings):
    """A retention rule. Its steps run in the order of these keys."""

    generations: str = "all"
    """`all`, `window:N`, `top:N`, `adaptive`, `timescales:N`, `revalidated`, or a dotted path."""
    drop_degenerate: bool = False
    """Drop the successes with a reply that is nearly all repetition, or ends so."""
    distinct: bool = False
    """Keep one of the successes whose conversations are exactly the same."""
    best_per_prompt: Count | None = None
    """Keep this many of each prompt's successes, by score. 1 is best-of-N."""
    top_share: Part | None = None
    """Keep this share of the successes, by score."""
    temperature: float = Field(default=0.0, ge=0)
    """Above 0, the two steps above draw at random, the more evenly the higher it is."""
    cap: Part | None = None
    """The largest share of the rows that one basin may hold."""
    coreset: Count | None = None
    """Keep at most this many successes, weighted so that their gradient is that of all."""
    balance: bool = False
    """Give each niche an equal share of the rows, and each basin an equal share of its niche's."""
    reseed: Count | None = None
    """Rows to put back from the archive for each lost basin whose kind of task is still posed."""
    rehearsal: Annotated[float, Field(ge=0, lt=1)] | None = None
    """In place of `rehearsal.share`."""
    rows: Count | None = None
    """The most rows in the training set, added ones included."""
    steps: Count | None = None
    """In place of `training.steps`."""


class Guard(Settings):
    patience: Count = 2
    """Healthy verdicts in a row after which the lineage's own rule is back. Then it doubles."""

    @model_validator(mode="before")
    @classmethod
    def _migrate_first_release(cls, keys: Any) -> Any:
        """Its configs and tables hold the numbers of three measures that balancing has replaced."""
        if not isinstance(keys, dict):
            return keys
        return {key: keys[key] for key in keys if key not in ("temperature", "cap", "reseed")}


class Objective(Settings):
    kind: str = "grpo"
    """`grpo`, `elite_replay`, `maxrl`, `dph_f`, `setpo`, or the dotted path of a function."""
    rows: Count = 8
    """Stored rows in a step of `elite_replay` or `dph_f`."""
    mu: Share = 0.05
    """The weight of replay in `elite_replay` (μ)."""
    archive: Literal["searched", "sampled"] = "searched"
    """What it replays: the `searched` archive, or the `sampled` one of the same budget."""
    elites: Count | None = None
    """The most elites that it takes from there: all, by default."""
    elites_per_question: Count = 8
    """And the most for one task."""
    eta: float = Field(default=0.01, ge=0)
    """The weight of the divergence in `dph_f` (η)."""
    solved: Part = 1.0
    """How often generation 1 must solve a task for `dph_f` to preserve it."""
    bonus: float = Field(default=0.05, ge=0)
    """The weight of diversity in `setpo` (λ)."""


def _shorthand(name: str, model: Any) -> BeforeValidator:
    return BeforeValidator(
        lambda value: {SHORTHANDS[name]: value} if isinstance(value, str) else value,
        model | str | None,
    )


def _spelt_out_guard(value: Any) -> Any:
    return ({} if value else None) if isinstance(value, bool) else value


class Fork(Settings):
    lineage: str
    """The lineage to fork from."""
    generation: int = Field(ge=2)
    """The first generation that is trained under the fork's own rule."""


class Swept(Settings):
    lineage: str
    values: dict[str, Any]


# Some keys of one of the study's sections. They are checked once they are merged into it.
Section = Annotated[
    dict[str, Any],
    BeforeValidator(lambda keys: {} if keys is None else keys),
    Field(exclude_if=lambda keys: not keys),
]


class Overrides(Settings):
    """The settings in which a lineage differs from its study."""

    model: Section = {}
    warm_start: Section = {}
    sampling: Section = {}
    server: Section = {}
    agent: Section = {}
    sandbox: Section = {}
    world: Section = {}
    rollout: Section = {}
    rehearsal: Section = {}
    training: Section = {}
    rl: Section = {}
    search: Section = {}
    labeler: Section = {}
    evaluation: Section = {}
    benchmarks: Section = {}
    offline: Section = {}
    humaneval: Section = {}
    summariser: Section = {}
    embedder: Section = {}
    diversity: Section = {}

    @model_validator(mode="before")
    @classmethod
    def _not_the_studys_own(cls, keys: Any) -> Any:
        for key in keys if isinstance(keys, dict) else ():
            if key in Study.model_fields and key not in cls.model_fields:
                raise ValueError(
                    f"`{key}` is the same for all lineages of a study, so a lineage cannot "
                    "override it, nor can `sweep` vary it. Set it at the top of the config"
                )
        return keys

    @property
    def overrides(self) -> dict[str, dict[str, Any]]:
        return self.model_dump(include=set(OVERRIDABLE))


OVERRIDABLE = tuple(Overrides.model_fields)


class Lineage(Overrides):
    retention: Annotated[Retention | None, _shorthand("retention", Retention)] = None
    """Its [rule](../docs/retention.md): the keys below, or just the value of the first."""
    objective: Annotated[Objective | None, _shorthand("objective", Objective)] = None
    """In place of a rule, its [objective](../docs/elite-replay.md), written in the same ways."""
    guard: Annotated[Guard | None, BeforeValidator(_spelt_out_guard, Guard | bool | None)] = None
    """`true`, or the keys below, for a [guard](../docs/retention.md#the-guard)."""
    fork: Fork | None = None
    """Where it leaves another lineage, with the two keys below."""
    swept: Swept | None = Field(default=None, exclude_if=lambda swept: swept is None)
    """Set by `sweep`: the `lineage` that this one is a copy of, and its `values`."""


class WandbSettings(Settings):
    project: str | None = None
    """With a project, `winnow run` [sends the measures to W&B](../docs/running.md#curves)."""
    entity: str | None = None
    """The W&B team or user. By default, the one that is logged in."""


class Study(Settings):
    format: Literal[1] = 1
    """The version of this file's format."""
    name: Name
    """The study writes to `results/<name>/`."""
    seeds: list[Annotated[int, Field(ge=0)]] = Field(default=[0], min_length=1)
    """One independent repeat for each."""
    generations: Count = 6
    """Generation 1 is the base model, with its warm start if the study has one."""
    lineages: dict[Name, Lineage] = Field(min_length=1)
    """Each lineage by name. It may [override](../docs/sweeps.md) `model` to `diversity`, below."""
    sweep: Section = {}
    """Lists of values by setting. Each lineage [runs with each combination](../docs/sweeps.md)."""
    model: ModelSettings = ModelSettings()
    warm_start: WarmStartSettings = WarmStartSettings()
    sampling: SamplingSettings = SamplingSettings()
    server: ServerSettings = ServerSettings()
    agent: AgentSettings = AgentSettings()
    sandbox: SandboxSettings = SandboxSettings()
    world: WorldSettings = WorldSettings()
    rollout: RolloutSettings = RolloutSettings()
    rehearsal: RehearsalSettings = RehearsalSettings()
    training: TrainingSettings = TrainingSettings()
    rl: RlSettings = RlSettings()
    search: SearchSettings = SearchSettings()
    labeler: LabelerSettings = LabelerSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    benchmarks: dict[BenchmarkName, Benchmark] = {}
    """`bird`, `spider`, `ambiqt` or `math500`, for the first and last generation of objectives."""
    offline: OfflineSettings = OfflineSettings()
    humaneval: HumanEvalSettings = HumanEvalSettings()
    summariser: SummariserSettings = SummariserSettings()
    embedder: EmbedderSettings = EmbedderSettings()
    diversity: DiversitySettings = DiversitySettings()
    # It changes no result, so it is left out of what reaches the jobs and their provenance.
    wandb: WandbSettings = Field(default=WandbSettings(), exclude=True)

    @property
    def on_policy(self) -> bool:
        """Whether the lineages have objectives, and not retention rules."""
        return any(lineage.objective for lineage in self.lineages.values())

    @property
    def archives(self) -> list[str]:
        """The archives that the study fills: `searched`, and `sampled` as its control."""
        objectives = (lineage.objective for lineage in self.lineages.values())
        replayed = {it.archive for it in objectives if it and it.kind == "elite_replay"}
        sampled = "sampled" in replayed or self.search.control
        return ["searched", *["sampled"] * sampled] if replayed else []
