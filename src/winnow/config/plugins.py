"""Users' own worlds, sandboxes and retention rules, named by a dotted path."""

import importlib
import sys
from collections.abc import Mapping
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from winnow.errors import WinnowError


def is_dotted(name: str) -> bool:
    return "." in name and ":" not in name


def dotted_paths_in(settings: Mapping[str, Any]) -> list[str]:
    """The user's own classes and functions that a job's settings name."""
    keys = {"world": "kind", "sandbox": "kind", "objective": "kind", "retention": "generations"}
    names = (settings[section][key] for section, key in keys.items() if section in settings)
    return list(filter(is_dotted, names))


def load(name: str, built_in: Mapping[str, Any]) -> Any:
    if name in built_in:
        return built_in[name]
    source = source_of(name)
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    module, _, attribute = name.rpartition(".")
    found = getattr(importlib.import_module(module), attribute, None)
    if found is None:
        raise WinnowError(f"{source} defines no `{attribute}`. Mend the name in the config.")
    return found


def source_of(name: str) -> Path:
    """The file that a dotted path points into, found without running any of it."""
    search, origin = [str(Path.cwd()), *sys.path], None
    for part in name.split(".")[:-1]:
        spec = PathFinder.find_spec(part, search)
        origin = spec.origin if spec else None
        search = list(spec.submodule_search_locations or []) if spec else []
    if origin is None:
        raise WinnowError(
            f"`{name}` names no Python file. Write module.name, with module.py in the folder "
            "that you run from."
        )
    return Path(origin)
