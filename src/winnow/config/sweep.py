"""Expand a config's `sweep` into lineages: a copy of each, for each combination of values."""

import copy
import json
import math
import re
import zlib
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from winnow.config.overrides import settings_of
from winnow.config.settings import SHORTHANDS, Study
from winnow.errors import WinnowError

_MOST_LINEAGES = 256
_LONGEST_VALUE = 32  # characters, in a lineage's name
_SUPERVISED = ("learning_rate", "packs_per_step", "loss", "anchor")  # keys of `training`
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
        for setting in sorted(values):  # a whole rule first, or it would undo a step within it
            _assign(lineage, setting, values[setting])
        if lineage["fork"]:
            lineage["fork"]["lineage"] = _name(lineage["fork"]["lineage"], values)
        if (own_name := _name(name, values)) in lineages:
            raise WinnowError(f"{source}: `sweep` makes `{own_name}` twice. List each value once.")
        lineages[own_name] = lineage
    return config | {"lineages": lineages, "sweep": {}, "wandb": study.wandb}


def without_effect(study: Study) -> Iterator[str]:
    """Name each swept setting that no lineage reads, whose figure would be a flat line."""
    each = [settings_of(study, name) for name in study.lineages]
    swept = next(iter(study.lineages.values())).swept
    for setting in swept.values if swept else ():
        if all(reasons := [_why_unread(setting, own) for own in each]):
            yield f"every value of `sweep.{setting}` would give the same results. {reasons[0]}"


def _why_unread(setting: str, own: Study) -> str | None:
    section, _, key = setting.partition(".")
    (lineage,) = own.lineages.values()
    if section == "warm_start" and not own.warm_start.steps:
        return "There is no warm start, so set `warm_start.steps`."
    if setting == "training.anchor" and own.training.loss != "asft":
        return "It is a weight in the loss `asft`, so set `training.loss: asft`."
    if not own.on_policy and section == "rl":
        return "`rl` is for objectives. With a retention rule, sweep a setting of `training`."
    is_a_length = setting in ("training.steps", "training.epochs")
    is_supervised = section == "training" and key in _SUPERVISED and not own.rl.warm_start
    if own.on_policy and (is_a_length or is_supervised or section == "rehearsal"):
        return "It is for retention rules. With an objective, sweep a setting of `rl`."
    if is_a_length and lineage.retention and lineage.retention.steps:
        return "`retention.steps` takes its place, so remove that."
    if setting == "training.steps" and own.training.epochs:
        return "`training.epochs` takes its place, so remove that."
    return None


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
