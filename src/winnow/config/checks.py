"""What is wrong with settings that are each of the right form."""

import json
from collections.abc import Iterable
from pathlib import Path

from winnow.config import plugins
from winnow.config.retention_spec import rule_problems
from winnow.config.settings import Study, WorldSettings
from winnow.errors import WinnowError

_BUILT_IN = {"world": ("disk", "tasks", "sql", "math"), "sandbox": ("bubblewrap", "docker")}
_OWN_PROMPTS = 24
_OBJECTIVES = {
    "grpo": (),
    "elite_replay": ("rows", "mu", "archive", "elites", "elites_per_question"),
    "maxrl": (),
    "dph_f": ("rows", "eta", "solved"),
    "setpo": ("bonus",),
}
_SQL_OPTIONS = ("data", "folder", "convention", "rows", "schemas", "train_file", "held_out")
_OPTIONS = {"tasks": ("file",), "sql": _SQL_OPTIONS, "math": ()}
_SQL_CHOICES = {
    "data": ("own", "bird", "spider"),
    "convention": ("bird", "spider"),
    "schemas": ("columns", "ddl"),
}


def conflicts(study: Study) -> Iterable[str]:
    if study.name == "reference":
        yield "`name`: results/reference/ holds the committed tables. Choose another name."
    if len(set(study.seeds)) < len(study.seeds):
        yield "`seeds` repeats a seed. List each once."
    if study.evaluation.k > study.evaluation.attempts:
        yield "`evaluation.k` exceeds `evaluation.attempts`, so pass@k is undefined. Lower it."
    for section, built_in in _BUILT_IN.items():
        if (kind := getattr(study, section).kind) not in built_in:
            yield from _unknown(f"{section}.kind", kind, ", ".join(f"`{n}`" for n in built_in))
    yield from _of_episodes(study)
    yield from _of_endpoints(study)
    yield from _of_options(study.world)
    yield from _of_objectives(study)
    for niche, (first, last) in study.world.absent.items():
        if first > last or niche not in study.world.regrowth:
            yield f"`world.absent.{niche}` must be [first, last], for a niche of `world.regrowth`."
    for niche, (least, most) in study.world.initial_items.items():
        if least > most or niche not in study.world.regrowth:
            place = f"world.initial_items.{niche}"
            yield f"`{place}` must be [least, most], for a niche of `world.regrowth`."
    yield from _of_the_warm_start(study) if study.warm_start.steps else ()
    earlier: list[str] = []
    for name, lineage in study.lineages.items():
        if bool(lineage.retention) == bool(lineage.objective):
            yield f"`lineages.{name}` needs a `retention` or an `objective`. Give just one."
        for problem in rule_problems(lineage.retention) if lineage.retention else ():
            yield f"`lineages.{name}.retention`: {problem}"
        if lineage.fork and lineage.fork.lineage not in earlier:
            yield f"`lineages.{name}.fork.lineage` must name a lineage that is listed above it."
        earlier.append(name)


def _unknown(place: str, name: str, choices: str) -> Iterable[str]:
    if "." not in name:
        yield f"`{place}`: `{name}` is unknown. Use {choices}, or a dotted path to your own."
        return
    try:
        plugins.source_of(name)
    except WinnowError as error:
        yield f"`{place}`: {error}"


def _of_the_warm_start(study: Study) -> Iterable[str]:
    if study.rl.warm_start:
        yield "`warm_start.steps` and `rl.warm_start` both train a start. Set one of them to 0."
    if study.training.four_bit:
        yield "`warm_start` cannot be merged into a 4-bit base. Turn off `training.four_bit`."
    if study.server.url:
        yield (
            "`warm_start` changes the base model, which a running server has already loaded. "
            "Remove `server.url`, and winnow starts a server on the merged model."
        )


def _of_episodes(study: Study) -> Iterable[str]:
    agent, world = study.agent, study.world
    if "act" not in agent.phases:
        yield "`agent.phases` has no `act`. Add it."
    if len(agent.phases) > agent.turns:
        yield "`agent.turns` leaves no turn for some of `agent.phases`. Raise it."
    if agent.tokens and study.sampling.max_new_tokens >= agent.tokens:
        yield "`sampling.max_new_tokens` leaves no room for a prompt in `agent.tokens`. Lower it."
    for place in ("world.options", "server.extra"):
        section, key = place.split(".")
        try:
            json.dumps(getattr(getattr(study, section), key), sort_keys=True)
        except (TypeError, ValueError) as error:
            yield f"`{place}`: {error}. Put that value in quotes."
    if world.kind == "tasks":
        file = world.options.get("file")
        if not (isinstance(file, str) and Path(file).is_file()):
            yield f"`world.options.file` is {file!r}. Name a JSONL file of tasks that exists."
    if world.kind in ("tasks", "sql", "math") and {"explore", "check"} & set(agent.phases):
        yield f"`agent.phases`: `{world.kind}` runs no commands, so keep to `plan` and `act`."
    if study.rehearsal.source == "own" and study.rehearsal.prompts > _OWN_PROMPTS:
        yield f"`rehearsal.prompts`: winnow has only {_OWN_PROMPTS} of its own. Lower it."


def _of_endpoints(study: Study) -> Iterable[str]:
    server, summariser = study.server, study.summariser
    if server.url and server.kind == "none":
        yield "`server.url` needs a `server.kind`: vllm, transformers or other."
    elif server.url and server.kind != "vllm" and study.generations > 1:
        yield (
            "`server.url`: only a running vLLM can take each generation's adapter. Leave it out, "
            "and winnow starts a server on each merged model."
        )
    started = server.kind == "other" and not server.url
    if started and not all(part in " ".join(server.command) for part in ("{model}", "{port}")):
        yield "`server.command` must start a server on the folder {model}, at {port}."
    if server.command and not started:
        yield "`server.command` is for `kind: other`, with no `url`. Use `server.arguments`."
    if study.labeler.url and study.labeler.kind != "model":
        yield f"`labeler.url` is not used by `kind: {study.labeler.kind}`. Remove one of the two."
    if study.labeler.arguments and study.labeler.kind != "vllm":
        yield "`labeler.arguments` start a server, so they need `labeler.kind: vllm`."
    if bool(summariser.url) != bool(summariser.model):
        yield "`summariser.url` and `summariser.model` go together. Give both."


def _of_options(world: WorldSettings) -> Iterable[str]:
    kind, options = world.kind, world.options
    if unknown := options.keys() - _OPTIONS.get(kind, options):
        yield f"`world.options.{min(unknown)}` is not an option of `{kind}`. Remove it."
    if kind != "sql":
        return
    for key, choices in _SQL_CHOICES.items():
        if options.get(key, choices[0]) not in choices:
            yield f"`world.options.{key}` is {options[key]!r}. Choose from: {', '.join(choices)}."
    if type(rows := options.get("rows", 1)) is not int or rows < 1:
        yield "`world.options.rows` must be a whole number, of 1 or more."
    for key in ("folder", "train_file", "held_out"):
        if key in options and options.get("data", "own") == "own":
            yield f"`world.options.{key}` needs `data`: its layout, bird or spider."
    for key in ("folder", "train_file"):
        if not isinstance(options.get(key, ""), str):
            yield f"`world.options.{key}` must be a path. Put it in quotes."
    if isinstance(name := options.get("train_file", "x"), str) and (
        name in ("", "..") or Path(name).name != name
    ):
        yield "`world.options.train_file` must be the name of a file in the data set's folder."
    held_out = options.get("held_out", [])
    if not (isinstance(held_out, list) and all(isinstance(name, str) for name in held_out)):
        yield "`world.options.held_out` must be a list of the names of databases."


def _of_objectives(study: Study) -> Iterable[str]:
    lineages, rl = study.lineages, study.rl
    objectives = {name: it.objective for name, it in lineages.items() if it.objective}
    if rl.rewrite_examples and not (rl.warm_start or study.warm_start.steps):
        yield "`rl.rewrite_examples` are part of a warm start. Give `rl.warm_start` some steps."
    if not objectives:
        if rl.warm_start or study.benchmarks:
            yield "`rl.warm_start` and `benchmarks` are for lineages with an `objective`."
        return
    if any(it.retention and not it.objective for it in lineages.values()):
        yield "`lineages`: a study has retention rules or objectives. Make it two studies."
    if study.world.kind == "disk":
        yield "An `objective` needs a world of tasks. Set `world.kind` to another, such as sql."
    if study.world.kind == "math" and "math500" in study.benchmarks:
        yield "`benchmarks.math500` holds the problems that `math` trains on. Remove it."
    for name, objective in objectives.items():
        place, choices = f"lineages.{name}", ", ".join(f"`{kind}`" for kind in _OBJECTIVES)
        if objective.kind not in _OBJECTIVES:
            yield from _unknown(f"{place}.objective", objective.kind, choices)
        kind, keys = objective.kind, ("kind", *_OBJECTIVES.get(objective.kind, ()))
        for key in (key for key in objective.model_dump(exclude_defaults=True) if key not in keys):
            owner = next(other for other, own in _OBJECTIVES.items() if key in own)
            yield f"`{place}.objective.{key}` does nothing in `{kind}`. Add `kind: {owner}`."
        if "rows" in keys and objective.rows < rl.updates:
            yield f"`{place}.objective.rows` leaves some of `rl.updates` with none. Raise it."
        if kind == "elite_replay" and study.world.kind in ("math", "tasks"):
            yield f"`{place}` needs a search, and this world has no features. See docs/own-task.md."
        if lineages[name].guard:
            yield f"`{place}.guard` adjusts a retention rule, and this lineage has none. Remove it."
        if objective.kind == "setpo" and rl.attempts < 3:
            yield "`rl.attempts` must be at least 3 for `setpo`. Raise it."
    if rl.sampler == "server" and (study.server.kind != "vllm" or study.server.url):
        yield "`rl.sampler: server` needs `server.kind: vllm`, with no `url`. Or set it to own."
    if rl.sampler == "server" and study.training.four_bit:
        yield "`rl.sampler: server` cannot serve the base of `training.four_bit`. Change one."
    if rl.updates > rl.prompts:
        yield "`rl.updates` leaves some updates with none of `rl.prompts`. Lower it."
    if rl.weights == "full" and study.training.four_bit:
        yield "`training.four_bit` freezes the weights, and `rl.weights` is full. Change one."
    if rl.weights == "full" and study.server.url and study.generations > 1:
        yield (
            "`server.url`: a running server takes adapters only, and `rl.weights` is full. "
            "Remove it, and winnow starts a server on each checkpoint."
        )
