"""A study from several configs and single settings, each of which overrides those before it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from winnow.config.harness_toml import read_experiment
from winnow.config.load import ROOT, read_config, validate_study
from winnow.config.settings import SHORTHANDS, Study
from winnow.errors import WinnowError

_DEFAULTS = (Path("config.yaml"), Path("config/config.yaml"))


class Layered(NamedTuple):
    study: Study
    ignored: dict[Path, list[str]]  # keys, by TOML file


def read_study(paths: Sequence[Path], assignments: Sequence[str] = ()) -> Layered:
    paths = [_found(path) for path in paths] or [_default()]
    config: dict[str, Any] = {}
    ignored = {}
    for path in paths:
        if path.suffix.lower() == ".toml":
            values, ignored[path] = read_experiment(path)
        else:
            values = dict(_dotted(read_config(path)))
        _override(config, values)
    _override(config, dict(map(_parsed, assignments)))
    source = ", ".join([*map(str, paths), *(["--set"] if assignments else [])])
    return Layered(validate_study(config, source), ignored)


def _default() -> Path:
    for path in _DEFAULTS:
        if path.exists():
            return path
    raise WinnowError(
        "There is no config.yaml here. Name a file with --config, or start with `winnow init DIR`."
    )


def _found(path: Path) -> Path:
    """The config that a path names. The studies that come with winnow are found by their name."""
    shipped = (ROOT / "config" / path.name).with_suffix(".yaml") if path.name else path
    named = str(path) in (shipped.stem, f"config/{shipped.name}")
    return shipped if named and not path.is_file() and shipped.is_file() else path


def _dotted(config: Mapping[Any, Any]) -> Iterator[tuple[str, Any]]:
    """Yield each key of each section by its dotted name. `lineages` and `sweep` stay whole."""
    for name, value in config.items():
        if isinstance(value, dict) and name not in ("lineages", "sweep"):
            yield from ((f"{name}.{key}", item) for key, item in value.items())
        elif value is not None:  # a section with every line commented out
            yield str(name), value


def _override(config: dict[str, Any], values: dict[str, Any]) -> None:
    """Set each dotted name. One niche, or one step of a rule, leaves its neighbours as they are."""
    if "training.steps" in values:  # or epochs from an earlier file would win over them
        values = {"training.epochs": None} | values
    for name, value in values.items():
        *sections, key = name.split(".")
        level = config
        default: Any = Study.model_construct()
        for section in sections:
            default = getattr(default, section, None)
            inner = level.get(section, default)
            if isinstance(inner, str) and section in SHORTHANDS:
                inner = {SHORTHANDS[section]: inner}
            level[section] = dict(inner) if isinstance(inner, dict) else {}  # YAML may share it
            level = level[section]
        level[key] = value


def _parsed(assignment: str) -> tuple[str, Any]:
    name, equals, value = assignment.partition("=")
    try:
        if equals and name.strip():
            return name.strip(), yaml.safe_load(value)
    except (yaml.YAMLError, RecursionError):
        pass
    raise WinnowError(f"--set {assignment}: write KEY=VALUE with a YAML value, as in seeds=[0,1].")
