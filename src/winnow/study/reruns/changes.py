"""What has changed since a job finished, in words for the user."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from winnow.config.retention_spec import rule_in_effect
from winnow.study.dtype import settled_dtype
from winnow.study.job import Job, JobSettings
from winnow.study.reruns.code import code_hash, is_winnows, unreleased
from winnow.study.reruns.data_files import PUBLIC, data_path, portable
from winnow.study.reruns.provenance import Provenance

UNKNOWN = "unknown"  # in place of a hash that an older format did not record
_IF_EDITED = "If the edit changes no result, say so with `make versions` in winnow's checkout"
_IF_UNMOUNTED = "If the data lies elsewhere, set WINNOW_DATA to its folder"
_PATH_SETTINGS = ("model.name", "embedder.name", "labeler.name", "world.options.")


class Change(NamedTuple):
    """A reason to run a job again. One that is easily an accident stops the run, and has a cure."""

    text: str
    cure: str = ""


def changes_since(stored: Provenance, job: Job, runs: Path) -> Iterator[Change]:
    if stored.version != job.version:
        yield Change(
            f"this release of winnow changes the results of `{job.rule}`, from version "
            f"{stored.version} to {job.version} (see CHANGELOG.md)"
        )
    settings = list(changed_settings(stored, job, runs))
    yield from map(Change, settings)
    for name in sorted(stored.code.keys() | unreleased(job.code).keys()):
        if stored.code.get(name) == (job.code.get(name) or code_hash(name)):
            continue
        if is_winnows(name):
            yield Change(f"winnow's own code has changed, by a local edit to {name}", _IF_EDITED)
        elif not settings or (name in stored.code and name in job.code):
            yield _edited(name, stored.code.get(name))
    for name in sorted(stored.data_files.keys() | job.data_files.keys()):
        before, now = stored.data_files.get(name), job.data_files.get(name)
        if before and now and before != now:
            yield _edited(name, before)
        elif before != now and not settings:  # other settings may well name other files
            is_there = data_path(name).exists()
            state = "is new" if not before else "has changed" if is_there else "is missing"
            yield Change(
                f"{name} {state}", _IF_UNMOUNTED * (name.startswith(PUBLIC) and not is_there)
            )


def _edited(name: str, stored_hash: str | None) -> Change:
    if stored_hash != UNKNOWN:
        return Change(f"{name} has changed")
    cure = f"If its content is the same, backdate it with `touch -t 200001010000 {name}`"
    return Change(f"{name} was saved after jobs that did not record its content", cure)


def changed_settings(stored: Provenance, job: Job, runs: Path) -> Iterator[str]:
    """Each setting that differs in effect. One that a later release added has its default."""
    params = {name: value for name, value in job.params.items() if name != "folders"}
    if stored.settings == params:
        return
    before, now = JobSettings.of(stored.settings), JobSettings.of(params)
    for name, old, new in _differences("", before.model_dump(), now.model_dump()):
        name = name.removeprefix("study.")
        if name.startswith(_PATH_SETTINGS):
            is_same = _with_portable_paths(old) == _with_portable_paths(new)
        elif name == "model.dtype" and "auto" in (old, new):
            ran_in = (stored.model or {}).get("dtype") or settled_dtype(runs)
            is_same = new == ran_in if old == "auto" else old == settled_dtype(runs)
        elif name == "retention.generations":
            rules = [rule_in_effect(it.retention, it.guard, job.generation) for it in (before, now)]
            is_same = rules[0].generations == rules[1].generations
        else:
            is_same = False
        if not is_same:
            yield f"`{_in_the_config(name, job)}` was {_shown(old)} and is now {_shown(new)}"


def _differences(prefix: str, old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            if (key in old) == (key in new):
                yield from _differences(f"{prefix}{key}.", old[key], new[key])
            else:
                yield prefix + key, old.get(key), new.get(key)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield prefix[:-1], old, new


def _with_portable_paths(value: Any) -> str:
    if isinstance(value, list):
        return repr(list(map(_with_portable_paths, value)))
    return repr(portable(value) if isinstance(value, str) else value)


def _in_the_config(name: str, job: Job) -> str:
    """The name under which the user wrote what a job knows as `name`."""
    if name == "rollout.attempts" and job.generation == 1:
        return "rollout.first_attempts"
    if name == "retention.rehearsal":
        return "rehearsal.share"
    is_of_a_lineage = name.startswith(("retention", "guard", "objective"))
    return f"lineages.{job.lineage}.{name}" if is_of_a_lineage else name


def _shown(value: Any) -> str:
    if isinstance(value, dict) or value is None:
        return "unset" if value is None else "set"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 120 else f"{text[:120]}..."
