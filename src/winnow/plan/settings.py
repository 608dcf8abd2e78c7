"""Check a config against its schema, and fill in the defaults."""

import copy
import difflib
import json
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from winnow.errors import WinnowError
from winnow.plan.conflicts import conflicts
from winnow.plan.rules import spelt_out

_PACKAGE = Path(__file__).resolve().parents[1]
_INSTALLED = _PACKAGE.with_name("winnow_workflow")
ROOT = _INSTALLED if (_INSTALLED / "Snakefile").exists() else _PACKAGE.parents[1]
SCHEMA = ROOT / "workflow" / "schemas" / "config.schema.json"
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
    except (yaml.YAMLError, RecursionError) as error:
        problem = " ".join(re.sub(r'in "<byte string>",|:\n.*\n *\^', "", str(error)).split())
        raise WinnowError(f"{path}: {problem}. Mend the YAML; indent with spaces.") from None
    if not isinstance(config, dict):
        raise WinnowError(f"{path} holds no settings. {cure}")
    return config


class _StrictLoader(yaml.SafeLoader):
    """Plain YAML lets the second of two equal keys win in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats `{key.value}`")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def with_defaults(config: Mapping[str, Any]) -> dict[str, Any]:
    schema = json.loads(SCHEMA.read_text())
    if isinstance(lineages := config.get("lineages"), Mapping):
        config = {**config, "lineages": {name: spelt_out(it) for name, it in lineages.items()}}
    settings: dict[str, Any] = _fill(config, schema, schema["$defs"])
    return settings


def complete_settings(config: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Every setting of a study. `source` names the config in errors."""
    schema, settings = json.loads(SCHEMA.read_text()), with_defaults(config)
    errors = jsonschema.Draft202012Validator(schema).iter_errors(settings)
    problems = sorted({line for error in errors for line in _explain(error)})
    plain_objective = _fill({}, schema["$defs"]["Objective"], schema["$defs"])
    if problems := problems or list(conflicts(settings, plain_objective)):
        raise WinnowError("\n".join(f"{source}: {problem}" for problem in problems))
    return settings


def _fill(value: Any, schema: Any, definitions: Any) -> Any:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema and value is not None:
        return _fill(value, schema["anyOf"][0], definitions)
    if schema.get("type") in ("number", "integer"):
        return _number(value, schema["type"])
    if schema.get("type") == "array" and isinstance(value, list):
        return [_fill(item, schema["items"], definitions) for item in value]
    if value is None and "properties" in schema:  # a section with every line commented out
        value = {}
    if not isinstance(value, Mapping):
        return value
    known, other = schema.get("properties", {}), schema.get("additionalProperties")
    defaults = {key: copy.deepcopy(of["default"]) for key, of in known.items() if "default" in of}
    return {
        str(key): _fill(item, known.get(key, other if isinstance(other, dict) else {}), definitions)
        for key, item in {**defaults, **value}.items()
    }


def _number(value: Any, kind: str) -> Any:
    """YAML reads `1e-3` as text, and `2` and `2.0` must have one fingerprint."""
    if isinstance(value, bool) or (kind == "integer" and isinstance(value, int)):
        return value
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return value
    if not math.isfinite(number):
        return str(value)
    return int(number) if kind == "integer" and number.is_integer() else number


def _explain(error: Any) -> Iterable[str]:
    place = "".join(f"{part}." for part in error.absolute_path)
    if error.validator == "anyOf":
        return [
            line for cause in error.context if cause.schema_path[0] == 0 for line in _explain(cause)
        ]
    if error.validator == "additionalProperties":
        known = list(error.schema["properties"])
        unknown = [key for key in error.instance if key not in known]
        return [f"`{place}{key}` is not a setting. {suggest(key, known)}" for key in unknown]
    if error.validator == "required":
        missing = [key for key in error.validator_value if key not in error.instance]
        return [f"`{place}{key}` is missing. Add it; see config/README.md." for key in missing]
    if error.validator == "pattern" and place.endswith(("url.", "key_variable.")):
        # What was written may be a key, so it is not repeated.
        message = "give an address such as http://gpu1:8000/v1 as `url`, and as `key_variable` "
        message += "the name of the environment variable that holds the key"
    elif error.validator == "pattern":
        message = f"{error.instance!r} may hold only letters, digits, - and _"
    else:
        message = error.message.replace("type 'object'", "the form `key: value`")
    return [f"`{place[:-1]}`: {message}. See config/README.md."]


def suggest(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(known)}."
