"""Read provenance files of format 1 as if they were of today's format. They stay as they are.

Format 1 has one `recipe`, a hash of a job's settings and code, and one `fingerprint`, a hash of
that and of its inputs. `workflow/releases/format_1.json` has what went into the recipes of that
release, so both can be checked. It recorded nothing of the modules that a user's code imports, or
of folders in world.options. Those are taken as they are when first seen, unless their times show a
later edit, and are watched from then on.
"""

import ast
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, combinations
from pathlib import Path
from typing import Any

from winnow.config import plugins
from winnow.config.settings import Guard
from winnow.errors import WinnowError
from winnow.study.connections import without_url_paths
from winnow.study.job import Job, spent_file
from winnow.study.reruns import code
from winnow.study.reruns.changes import UNKNOWN, changed_settings
from winnow.study.reruns.data_files import PUBLIC, data_path, files_in, normalised
from winnow.study.reruns.provenance import Provenance, input_digests, journal_file
from winnow.util.files import content_hash, is_documentation, known_hash, replacing
from winnow.util.seeds import T, digest

# The section that each of these settings now stands in.
_MOVED = {
    "pin_model": {"model": "name revision"},
    "pin_embedder": {"embedder": "name revision"},
    "pin_labeler": {"labeler": "name revision"},
    "rehearse": {"rehearsal": "source prompts answers", "training": "pack_tokens"},
    "warm_start": {"rl": "questions"},
    "preserve": {"rl": "questions attempts"},
    "humaneval": {"humaneval": "problems"},
}
_MOST_DOCUMENTS = 8
_SAME_TIME = 5  # seconds between a job's provenance file and its note of when it ended
_NOT_SETTINGS = ("seed", "generation", "shard", "world_files", "content", "questions")


class Format1:
    """Upgrades provenance, and notes the user's files in `results/<study>/first_seen.json`."""

    def __init__(self, results: Path) -> None:
        self._runs, self._file = results / "runs", results / "first_seen.json"
        self._seen: dict[str, Any] = {"format": 1, "recipes": {}, "files": {}}
        with suppress(FileNotFoundError, ValueError):
            self._seen = json.loads(self._file.read_bytes())
        self._saved = len(self._seen["recipes"])

    def upgraded(self, old: Provenance, job: Job, inputs: Mapping[str, list[str]]) -> Provenance:
        recipe = (old.model_extra or {})["recipe"]
        new = old.model_copy(update={"settings": _settings(old)})
        if job.rule == "snapshot" or old.fingerprint in _fingerprints(recipe, inputs):
            new.inputs = input_digests(inputs)
        if recipe in self._seen["recipes"]:
            new.code, new.data_files = self._seen["files"][self._seen["recipes"][recipe]]
            return new
        own = {name: value for name, value in job.code.items() if not code.is_winnows(name)}
        new.code = _as_it_was(own, _verified_code(old, recipe), job, code.code_path)
        new.data_files = _as_it_was(job.data_files, _verified_data(old, job), job, data_path)
        is_same = (new.code, new.data_files) == (own, job.data_files)
        if is_same and (own or job.data_files) and not any(changed_settings(new, job, self._runs)):
            self._seen["recipes"][recipe] = key = digest(own, job.data_files)
            self._seen["files"][key] = [own, job.data_files]
        return new

    def save(self) -> None:
        if len(self._seen["recipes"]) > self._saved:
            with suppress(OSError), replacing(self._file) as draft:  # a study may be read-only
                draft.write_text(json.dumps(self._seen, indent=1) + "\n", encoding="utf-8")


def take_over_journal(job: Job) -> None:
    """Let a job go on from the episodes or the checkpoint that it left under format 1."""
    if (
        not any(Path(".snakemake").glob("journals/*"))
        or job.version > 1
        or job.rule not in _released()["stages"]
    ):
        return
    settings = _without_later_settings(job) | {"seed": job.seed, "generation": job.generation}
    settings |= {"shard": job.shard} if job.shard else {}
    options = job.params.get("world", {}).get("options", {})
    named = (it for value in options.values() for it in (value if type(value) is list else [value]))
    files = {it: known_hash(Path(it)) for it in named if normalised(str(it)) in job.data_files}
    settings |= {"world_files": files} if files else {}
    used = [*map(code.code_path, code.unreleased(job.code)), *map(data_path, job.data_files)]
    last_edit = max((path.stat().st_mtime for path in used), default=0)
    for fingerprint in _fingerprints(_recipe(job.rule, settings), job.input_hashes):
        if (old := journal_file(job, fingerprint)).exists() and old.stat().st_mtime > last_edit:
            old.replace(journal_file(job))


def _without_later_settings(job: Job) -> dict[str, Any]:
    """A job's params, less the settings that format 1 lacked and that have their defaults."""
    params = dict(job.params)
    if job.rule == "train_rl" and not params["server"]:
        del params["server"]
    for section in params.keys() & _released()["settings"].keys():
        chosen = getattr(job.settings, section).model_dump(exclude_defaults=True)
        kept = {*_released()["settings"][section].split(), *chosen}
        params[section] = {key: it for key, it in params[section].items() if key in kept}
    return params


def _settings(old: Provenance) -> dict[str, Any]:
    settings = json.loads(json.dumps(old.settings))
    for section, keys in _MOVED.get(old.stage, {}).items():
        settings[section] = {key: settings.pop(key) for key in keys.split() if key in settings}
    if old.stage == "warm_start":
        settings["rl"]["warm_start"] = settings["training"].pop("steps")
    elif old.stage == "humaneval":
        settings["humaneval"] |= settings.pop("sampling")
    elif old.stage == "retain":
        settings["guard_since"] = (settings["guard"] or {}).pop("since", None)
        settings["guard"] = settings["guard"] and Guard(**settings["guard"]).model_dump()
    elif old.stage == "tables" and settings["study"] != without_url_paths(settings["study"]):
        settings["study"] = without_url_paths(settings["study"])
        old.fingerprint = ""  # study.json holds the URL's path, so the tables are written again
    return {key: value for key, value in settings.items() if key not in _NOT_SETTINGS}


def _subsets(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))


def _fingerprints(recipe: str, inputs: Mapping[str, list[str]]) -> Iterator[str]:
    """The fingerprints that a job may have had. Format 1 left out some of its empty inputs."""
    empty = [name for name in inputs if not inputs[name]]
    for left_out in _subsets(empty):
        yield digest(recipe, {name: it for name, it in inputs.items() if name not in left_out})


def _recipe(stage: str, settings: dict[str, Any]) -> str:
    released = [_released()["hashes"][number] for number in _released()["stages"][stage]]
    own = [digest(_unparsed(name)) for name in plugins.dotted_paths_in(settings)]
    return digest(stage, 1, digest([*released, *own]), settings)


@cache
def _released() -> Any:
    return json.loads(code.RELEASED.with_name("format_1.json").read_bytes())


@cache
def _unparsed(dotted_path: str) -> str:
    with suppress(WinnowError):  # the config may no longer name it
        return ast.unparse(code.parse_without_docstrings(plugins.source_of(dotted_path)))
    return ""


def _as_it_was(
    now: dict[str, str], verified: dict[str, bool], job: Job, path_of: Callable[[str], Path]
) -> dict[str, str]:
    """Today's hashes, but for the files that are known to have changed, or may have."""
    changed = {name: "changed" for name, is_same in verified.items() if not is_same}
    with suppress(OSError, ValueError, KeyError):
        spent = json.loads(spent_file(job.log).read_bytes())
        if abs(job.provenance.stat().st_mtime - spent["ended"]) < _SAME_TIME:  # no copy lost it
            for name in now.keys() - verified.keys():
                if any(it.stat().st_mtime > spent["ended"] for it in files_in(path_of(name))):
                    changed[name] = UNKNOWN
    return now | changed


def _verified_code(old: Provenance, recipe: str) -> dict[str, bool]:
    """Whether each file of the user's code that went into the recipe is still the same."""
    names = plugins.dotted_paths_in(old.settings)
    is_other_python = not old.packages["python"].startswith("{}.{}.".format(*sys.version_info))
    has_f_strings = any(mark in _unparsed(name) for name in names for mark in ("f'", 'f"'))
    is_same = not names or recipe == _recipe(old.stage, old.settings)
    if not is_same and is_other_python and has_f_strings:
        return {}  # Pythons may spell f-strings differently, so nothing can be told
    return {f"{name.rpartition('.')[0].replace('.', '/')}.py": is_same for name in names}


def _verified_data(old: Provenance, job: Job) -> dict[str, bool]:
    """Whether each data file whose hash was among the settings is still the same."""
    settings = old.settings
    if "content" in settings and (model := Path(settings["name"])).is_dir():
        documents = [file for file in files_in(model) if is_documentation(file)]
        added = chain([documents], _subsets(documents[:_MOST_DOCUMENTS]))  # perhaps since then
        hashes = (content_hash(model, since.__contains__) for since in added)
        is_same = settings["content"] in hashes
        return dict.fromkeys(job.data_files, True) | {normalised(str(model)): is_same}
    world, folder = settings.get("world", {}), ""
    if world.get("kind") == "sql":
        folder = world["options"].get("folder") or f"{PUBLIC}/{world['options'].get('data')}"
    by_folder = {folder: settings.get("world_files", {})}
    if "benchmarks" in settings:
        by_folder = {f"{PUBLIC}/{name}": files for name, files in settings["questions"].items()}
    return {
        normalised(name): data_path(name).is_file() and known_hash(data_path(name)) == value
        for folder, files in by_folder.items()
        for name, value in ((str(Path(folder, file)), it) for file, it in files.items())
    }
