"""The TOML files of the retention paper's published harness, as winnow's settings."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from winnow.config.load import config_bytes
from winnow.errors import NOT_UTF8, WinnowError

_WINDOW = "orchestration.training_window_size"
_SETTINGS = {
    "orchestration.num_generations": "generations",
    "inference.temperature": "sampling.temperature",
    "inference.max_tokens": "sampling.max_new_tokens",
    "inference.timeout": "server.seconds",
    "generation.target_training_rows": "rollout.rows",
    "generation.max_episodes": "rollout.episodes",
    "training.base_model": "model.name",
    "training.num_train_epochs": "training.epochs",
    "training.max_steps": "training.steps",
    "training.gradient_accumulation_steps": "training.packs_per_step",
    "training.learning_rate": "training.learning_rate",
    "training.inner_loss": "training.loss",
    "training.lora_rank": "training.rank",
    "training.lora_alpha": "training.alpha",
    "training.max_seq_length": "training.pack_tokens",
}


def read_experiment(path: Path) -> tuple[dict[str, Any], list[str]]:
    """The settings by their dotted names, and the file's keys that winnow ignores."""
    data = config_bytes(path, "Give the harness's experiment file.")
    try:
        given = dict(_flat(tomllib.loads(data.decode("utf-8-sig"))))
    except UnicodeDecodeError as error:
        raise WinnowError(f"{path}, byte {error.start}: {NOT_UTF8}") from None
    except (ValueError, RecursionError) as error:
        raise WinnowError(f"{path}: {error}. Mend the TOML.") from None
    for key in ("orchestration.num_generations", _WINDOW):
        if type(given.get(key)) is not int or given[key] < 1:
            table, name = key.split(".")
            raise WinnowError(f"{path}: [{table}] needs `{name}`, a whole number of 1 or more.")
    window = given.pop(_WINDOW)
    settings: dict[str, Any] = {
        "name": re.sub(r"[^A-Za-z0-9_-]+", "_", path.stem).lstrip("_-") or "experiment",
        "lineages": {f"window_{window}": {"retention": f"window:{window}"}},
    }
    if "inference.seed" in given:
        settings["seeds"] = [given.pop("inference.seed")]
    if given.get("training.max_steps") in (-1, 0):  # as in transformers: the epochs decide
        del given["training.max_steps"]
    settings |= {_SETTINGS[key]: value for key, value in given.items() if key in _SETTINGS}
    if "training.steps" in settings:
        settings["training.epochs"] = None
    return settings, [key for key in given if key not in _SETTINGS]


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
