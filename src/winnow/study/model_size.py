"""The size of a model, found without loading its weights."""

from functools import cache
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from winnow.config.settings import ModelSettings
from winnow.model import loading
from winnow.util.hub import explained, model_folder


@cache
def skeleton(settings: ModelSettings, setting: str) -> Any:
    """The model, downloaded, and built without its weights. An error names `setting`."""
    folder = model_folder(settings.name, settings.revision, setting)
    with explained(settings.name, setting, "a causal language model"), torch.device("meta"):
        return AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(folder))


def weight_bytes(settings: ModelSettings, setting: str = "model.name") -> int:
    width = 2 if loading.pick_dtype(settings) == "bfloat16" else 4
    return int(skeleton(settings, setting).num_parameters() * width)
