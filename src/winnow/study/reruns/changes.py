"""What has changed since a job finished, in words for the user."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from winnow.config.retention_spec import generations_in_effect
from winnow.study.dtype import settled_dtype
from winnow.study.job import Job, JobSettings
from winnow.study.reruns.code import code_hash, is_winnows, unreleased
from winnow.study.reruns.data_files import PUBLIC, data_path, normalised
from winnow.study.reruns.provenance import Provenance

UNKNOWN = "unknown"  # in place of a hash that an older format did not record
_IF_EDITED = "If the edit changes no result, say so with `make versions` in winnow's checkout"
_PATH_SETTINGS = ("model.name", "embedder.name", "labeler.name", "world.options.")
# A config that relies on one of these was not edited, so its work is not replaced unasked.
_CHANGED_DEFAULTS = {
    "labeler.name": ("HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM2-1.7B-Instruct")
}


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
    yield from settings
    for name in sorted(stored.code.keys() | unreleased(job.code).keys()):
        now = job.code.get(name) or code_hash(name)
        if is_winnows(name) and stored.code.get(name) != now:
            yield Change(f"winnow's own code has changed, by a local edit to {name}", _IF_EDITED)
        elif stored.code.get(name) != now and (
            not settings or name in stored.code.keys() & job.code
        ):
            yield _edited(name, stored.code.get(name))
    were = stored.data_files
    for _, old, new in _different_params(stored, job):
        were = _as_if_moved(were, old, new)
    for name in sorted(were.keys() | job.data_files.keys()):
        if were.get(name) == job.data_files.get(name):
            continue
        if name in were and name in job.data_files:
            yield _edited(name, were[name])
        elif not settings:  # other settings may well name other files
            yield _new_or_gone(name, is_new=name not in were)


def _new_or_gone(name: str, is_new: bool) -> Change:
    if is_new or (path := data_path(name)).exists():
        return Change(f"{name} {'is new' if is_new else 'has changed'}")
    if name.startswith(PUBLIC):
        return Change(f"{name} is missing", "If it lies elsewhere, set WINNOW_DATA to its folder")
    return Change(f"{name} is missing", "" if path.parent.exists() else "Put its folder back")


def _edited(name: str, stored_hash: str | None) -> Change:
    if stored_hash != UNKNOWN:
        return Change(f"{name} has changed")
    cure = f"If its content is the same, backdate it with `touch -t 200001010000 {name}`"
    return Change(f"{name} was saved after jobs that did not record its content", cure)


def changed_settings(stored: Provenance, job: Job, runs: Path) -> Iterator[Change]:
    """Each setting that differs in effect. One that a later release added has its default."""
    for name, old, new in _different_params(stored, job):
        if name == "labeler.name" and job.params.get("labeler", {}).get("kind") == "parse_tree":
            is_same = True  # no model is used
        elif name.startswith(_PATH_SETTINGS):
            is_same = _is_same_data(name, old, new, stored, job)
        elif name == "model.dtype" and "auto" in (old, new):
            ran_in = (stored.model or {}).get("dtype") or settled_dtype(runs)
            is_same = new == ran_in if old == "auto" else old == settled_dtype(runs)
        elif name == "evaluation.k":
            is_same = job.module == "evaluate"  # later stages score its episodes again
        elif name == "retention.generations":
            in_effect = {generations_in_effect(it, job.generation) for it in (old, new)}
            is_same = len(in_effect) == 1 and not job.params["guard"]
        else:
            is_same = False
        if not is_same:
            text = f"`{_in_the_config(name, job)}` was {_shown(old)} and is now {_shown(new)}"
            cure = f"Its default has changed. To keep the work, set `{name}: {old}` in the config"
            yield Change(text, cure if _CHANGED_DEFAULTS.get(name) == (old, new) else "")


def _different_params(stored: Provenance, job: Job) -> Iterator[tuple[str, Any, Any]]:
    params = {name: value for name, value in job.params.items() if name != "folders"}
    if stored.settings != params:
        added: dict[str, Any] = {name: {} for name, it in params.items() if isinstance(it, dict)}
        before, now = JobSettings.of(added | stored.settings), JobSettings.of(params)
        for name, old, new in _differences("", before.model_dump(), now.model_dump()):
            yield name.removeprefix("study."), old, new


def _differences(prefix: str, old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            if (key in old) == (key in new):
                yield from _differences(f"{prefix}{key}.", old[key], new[key])
            else:
                yield prefix + key, old.get(key), new.get(key)
    elif repr(old) != repr(new):  # so that 1 differs from true, and NaN does not from itself
        yield prefix[:-1], old, new


def _is_same_data(setting: str, old: Any, new: Any, stored: Provenance, job: Job) -> bool:
    """Whether two paths are spelt differently, or the same files have moved to another folder."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = zip(old, new, strict=True)
        return all(a == b or _is_same_data(setting, a, b, stored, job) for a, b in pairs)
    if not (isinstance(old, str) and isinstance(new, str) and os.path.exists(new)):  # noqa: PTH110
        return False
    if normalised(old) == normalised(new) or (job.module == "search" and setting == "labeler.name"):
        return True  # the labeler's pin is among a search's inputs
    were, are = _under(old, stored.data_files), _under(new, job.data_files)
    keeps_its_name = job.module == "pin" or Path(old).name == Path(new).name
    return bool(were) and were == are and keeps_its_name


def _under(path: str, files: dict[str, str]) -> dict[Path, str]:
    top = normalised(path)
    return {Path(n).relative_to(top): it for n, it in files.items() if Path(n).is_relative_to(top)}


def _as_if_moved(files: dict[str, str], old: Any, new: Any) -> dict[str, str]:
    """The stored hashes, under the names that they have if a setting's path has changed."""
    if isinstance(old, list) and isinstance(new, list):
        for pair in zip(old, new, strict=False):
            files = _as_if_moved(files, *pair)
    elif isinstance(old, str) and isinstance(new, str) and old and new:
        moved = {normalised(str(new / name)): it for name, it in _under(old, files).items()}
        return {n: it for n, it in files.items() if not _under(old, {n: it})} | moved
    return files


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
