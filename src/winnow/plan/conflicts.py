"""What is wrong with settings that are each of the right form."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from winnow import plugins
from winnow.errors import WinnowError
from winnow.plan.rules import rule_problems

_BUILT_IN = {"world": ("disk", "tasks"), "sandbox": ("bubblewrap", "docker")}
_OWN_PROMPTS = 24


def conflicts(settings: dict[str, Any]) -> Iterable[str]:
    if settings["name"] == "reference":
        yield "`name`: results/reference/ holds the committed tables. Choose another name."
    if settings["evaluation"]["k"] > settings["evaluation"]["attempts"]:
        yield "`evaluation.k` exceeds `evaluation.attempts`, so pass@k is undefined. Lower it."
    for section, built_in in _BUILT_IN.items():
        if (kind := settings[section]["kind"]) not in built_in:
            yield from _unknown(f"{section}.kind", kind, ", ".join(f"`{n}`" for n in built_in))
    yield from _of_episodes(settings)
    yield from _of_endpoints(settings)
    for niche, (first, last) in settings["world"]["absent"].items():
        if first > last or niche not in settings["world"]["regrowth"]:
            yield f"`world.absent.{niche}` must be [first, last], for a niche of `world.regrowth`."
    earlier: list[str] = []
    for name, lineage in settings["lineages"].items():
        for problem in rule_problems(lineage["retention"]):
            yield f"`lineages.{name}.retention`: {problem}"
        if lineage["fork"] and lineage["fork"]["lineage"] not in earlier:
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


def _of_episodes(settings: dict[str, Any]) -> Iterable[str]:
    agent, world = settings["agent"], settings["world"]
    if "act" not in agent["phases"]:
        yield "`agent.phases` has no `act`. Add it."
    if len(agent["phases"]) > agent["turns"]:
        yield "`agent.turns` leaves no turn for some of `agent.phases`. Raise it."
    if agent["tokens"] and settings["sampling"]["max_new_tokens"] >= agent["tokens"]:
        yield "`sampling.max_new_tokens` leaves no room for a prompt in `agent.tokens`. Lower it."
    for place in ("world.options", "server.extra"):
        section, key = place.split(".")
        try:
            json.dumps(settings[section][key], sort_keys=True)
        except (TypeError, ValueError) as error:
            yield f"`{place}`: {error}. Put that value in quotes."
    if world["kind"] == "tasks":
        file = world["options"].get("file")
        if not (isinstance(file, str) and Path(file).is_file()):
            yield f"`world.options.file` is {file!r}. Name a JSONL file of tasks that exists."
        if unknown := world["options"].keys() - {"file"}:
            yield f"`world.options.{min(unknown)}` is not an option of `tasks`. Remove it."
        if {"explore", "check"} & set(agent["phases"]):
            yield "`agent.phases`: `tasks` runs no commands, so keep to `plan` and `act`."
    if settings["rehearsal"]["source"] == "own" and settings["rehearsal"]["prompts"] > _OWN_PROMPTS:
        yield f"`rehearsal.prompts`: winnow has only {_OWN_PROMPTS} of its own. Lower it."


def _of_endpoints(settings: dict[str, Any]) -> Iterable[str]:
    server, summariser = settings["server"], settings["summariser"]
    if server["url"] and server["kind"] == "none":
        yield "`server.url` needs a `server.kind`: vllm, transformers or other."
    elif server["url"] and server["kind"] != "vllm" and settings["generations"] > 1:
        yield (
            "`server.url`: only a running vLLM can take each generation's adapter. Leave it out, "
            "and winnow starts a server on each merged model."
        )
    started = server["kind"] == "other" and not server["url"]
    if started and not all(part in " ".join(server["command"]) for part in ("{model}", "{port}")):
        yield "`server.command` must start a server on the folder {model}, at {port}."
    if server["command"] and not started:
        yield "`server.command` is for `kind: other`, with no `url`. Use `server.arguments`."
    if bool(summariser["url"]) != bool(summariser["model"]):
        yield "`summariser.url` and `summariser.model` go together. Give both."
