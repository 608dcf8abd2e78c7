"""Read a config file, check it, and explain what is wrong with it."""

import difflib
import re
import reprlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from winnow.config.checks import conflicts
from winnow.config.overrides import forbidden_overrides, overridden
from winnow.config.settings import OVERRIDABLE, Lineage, Settings, Study
from winnow.config.sweep import expanded, without_effect
from winnow.errors import NOT_UTF8, WinnowError

S = TypeVar("S", bound=Settings)
_PACKAGE = Path(__file__).resolve().parents[1]
_INSTALLED = _PACKAGE.with_name("winnow_workflow")
# The folder of the Snakefile and the shipped configs, in a wheel or in a checkout.
ROOT = _INSTALLED if (_INSTALLED / "Snakefile").exists() else _PACKAGE.parents[1]
_MAX_CONFIG_BYTES = 1 << 20
_STUDY_CURE = "Start from config/config.yaml in a checkout, or from `winnow init DIR`."


def config_bytes(path: Path, cure: str) -> bytes:
    try:
        if path.stat().st_size > _MAX_CONFIG_BYTES:
            raise WinnowError(f"{path} is over 1 MB, so it is no config. {cure}")
        return path.read_bytes()
    except OSError as error:
        raise WinnowError(f"{path}: {error.strerror}. {cure}") from None


def read_config(path: Path, cure: str = _STUDY_CURE) -> dict[str, Any]:
    try:
        config = yaml.load(config_bytes(path, cure), _StrictLoader)
    except yaml.reader.ReaderError as error:
        raise WinnowError(f"{path}, byte {error.position}: {NOT_UTF8}") from None
    except (yaml.YAMLError, RecursionError) as error:
        problem = " ".join(re.sub(r'in "<byte string>",|:\n.*\n *\^', "", str(error)).split())
        raise WinnowError(f"{path}: {problem}. Mend the YAML; indent with spaces.") from None
    if not isinstance(config, dict):
        raise WinnowError(f"{path} holds no settings. {cure}")
    return config


class _StrictLoader(yaml.SafeLoader):
    """A loader that refuses a repeated key, where plain YAML lets the second win in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats `{key.value}`")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def validate_study(config: Mapping[str, Any], source: str) -> Study:
    """Check a config and fill in its defaults. `source` names the config in errors."""
    study = validated(Study, config, source)
    if is_a_sweep := bool(study.sweep):
        config = expanded(study, source)
        for lineage in config["lineages"].values():
            validated(Lineage, lineage, f"{source}: in `sweep`")
        study = validated(Study, config, source)
    _refuse(conflicts(study), source)
    for name, lineage in study.lineages.items():
        if lineage.overrides or lineage.fork:
            place = f"{source}: in the lineage `{name}`" + " of `sweep`" * bool(lineage.swept)
            own = validated(Study, overridden(study, name), place)
            _refuse(forbidden_overrides(study, name), place)
            _refuse(conflicts(own), place)
    if is_a_sweep:
        _refuse(without_effect(study), source)
    return study


def _refuse(problems: Iterable[str], source: str) -> None:
    if lines := [f"{source}: {problem}" for problem in problems]:
        raise WinnowError("\n".join(lines))


def validated(model: type[S], values: Mapping[str, Any], source: str) -> S:
    """Build some settings, or raise an error with a line for each mistake in them."""
    try:
        return model.model_validate(dict(values))
    except ValidationError as error:
        problems = (f"{source}: {_explain(model, problem)}" for problem in error.errors())
        raise WinnowError("\n".join(problems)) from None


def _explain(model: type[Settings], error: ErrorDetails) -> str:
    path = [str(part) for part in error["loc"] if part != "[key]"]
    place, kind = ".".join(path), error["type"]
    if kind == "extra_forbidden":
        keys = _keys_at(model, path[:-1])
        cure = _in_a_section(path[-1], keys) or suggest(path[-1], keys)
        return f"`{place}` is not a setting. {cure}"
    if kind == "missing":
        return f"`{place}` is missing. Add it; see config/README.md."
    if kind == "value_error":
        message = str(error["ctx"]["error"])
    elif path[-1] in ("url", "key_variable"):  # what was written may be a key, so is not repeated
        message = "give an address such as http://gpu1:8000/v1 as `url`, and as `key_variable` "
        message += "the name of the environment variable that holds the key"
    elif kind == "string_pattern_mismatch":
        message = f"{error['input']!r} may hold only letters, digits, - and _"
    elif kind in ("model_type", "dict_type"):
        message = f"{reprlib.repr(error['input'])} is not of the form `key: value`"
    else:
        message = error["msg"].replace("Input", reprlib.repr(error["input"]), 1)
    return f"`{place}`: " * bool(place) + f"{message}. See config/README.md."


def _keys_at(model: Any, path: list[str]) -> list[str]:
    """The settings of the section at a path. A name within a mapping has no field of its own."""
    for part in path:
        if field := model.model_fields.get(part):
            kinds = (field.annotation, *get_args(field.annotation))
            model = next((kind for kind in kinds if hasattr(kind, "model_fields")), model)
    return list(model.model_fields)


def _in_a_section(key: str, sections: list[str]) -> str:
    """Suggest the full names of a setting that was written without its section."""
    found = [f"`{it}.{key}`" for it in OVERRIDABLE if key in _keys_at(Study, [it])]
    is_at_the_top = set(OVERRIDABLE) <= set(sections)
    return f"Did you mean {' or '.join(found)}?" if found and is_at_the_top else ""


def suggest(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(known)}."
