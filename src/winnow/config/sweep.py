"""Expand a config's `sweep` into lineages: a copy of each, for each combination of values."""

import copy
import json
import math
import re
import zlib
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from winnow.config.settings import SHORTHANDS, Study
from winnow.errors import WinnowError

_MOST_LINEAGES = 256
_LONGEST_VALUE = 32  # characters, in a lineage's name
_EXPONENT = re.compile(r"[0-9.]+[eE][-+]?[0-9]+")  # YAML reads 1e-4 as text


def expanded(study: Study, source: str) -> dict[str, Any]:
    """The config with its sweep written out as lineages. `source` names it in errors."""
    lists = dict(_lists(study.sweep, "", source))
    if (count := len(study.lineages) * math.prod(map(len, lists.values()))) > _MOST_LINEAGES:
        raise WinnowError(
            f"{source}: `sweep` makes {count} lineages, one for each combination of its values, "
            f"and a study may have {_MOST_LINEAGES}. List fewer values."
        )
    config, lineages = study.model_dump(), {}
    for (name, written), chosen in product(config["lineages"].items(), product(*lists.values())):
        values = dict(zip(lists, chosen, strict=True))
        lineage = copy.deepcopy(written) | {"swept": {"lineage": name, "values": values}}
        for setting, value in values.items():
            _assign(lineage, setting, value)
        if lineage["fork"]:
            lineage["fork"]["lineage"] = _name(lineage["fork"]["lineage"], values)
        if (own_name := _name(name, values)) in lineages:
            raise WinnowError(f"{source}: `sweep` makes `{own_name}` twice. List each value once.")
        lineages[own_name] = lineage
    return config | {"lineages": lineages, "sweep": {}, "wandb": study.wandb}


def _lists(sweep: Mapping[str, Any], prefix: str, source: str) -> Iterator[tuple[str, list[Any]]]:
    """Each swept setting by its dotted name, whether it was written so or in sections."""
    for key, values in sweep.items():
        if isinstance(values, dict):
            yield from _lists(values, f"{prefix}{key}.", source)
        elif isinstance(values, list) and values:
            yield prefix + key, list(map(_as_meant, values))
        else:
            raise WinnowError(
                f"{source}: `sweep.{prefix}{key}` needs a list of values, as in "
                "`training.learning_rate: [0.0005, 0.001]`."
            )


def _as_meant(value: Any) -> Any:
    is_a_number = isinstance(value, str) and _EXPONENT.fullmatch(value) and value.count(".") < 2
    return float(value) if is_a_number and value[0] != "." else value


def _assign(lineage: dict[str, Any], setting: str, value: Any) -> None:
    *sections, key = setting.split(".")
    level = lineage
    for section in sections:
        inner = level.get(section)
        if isinstance(inner, str) and section in SHORTHANDS:
            inner = {SHORTHANDS[section]: inner}
        level[section] = dict(inner) if isinstance(inner, dict) else {}
        level = level[section]
    level[key] = value


def _name(lineage: str, values: Mapping[str, Any]) -> str:
    """A name that depends on the values alone, so that a longer list renames nothing."""
    parts = [lineage]
    for setting, value in values.items():
        text = value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)
        word = _as_a_word(text)
        if not 0 < len(word) <= _LONGEST_VALUE:
            word = f"{word[-_LONGEST_VALUE:]}_{zlib.crc32(text.encode()):08x}"
        parts += [_as_a_word(setting.rpartition(".")[2]), word]
    return "-".join(parts)


def _as_a_word(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", text).strip("_")
