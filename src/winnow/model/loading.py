"""Load a model on the best device at hand."""

from __future__ import annotations

import re
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer

from winnow.errors import WinnowError
from winnow.util import timing
from winnow.util.files import content_hash
from winnow.util.hub import explained, model_folder

if TYPE_CHECKING:
    from winnow.config.settings import ModelSettings

_ADAPTER, _FULL_WEIGHTS = "adapter_model.safetensors", "model.safetensors"


def pick_device(settings: ModelSettings) -> str:
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise WinnowError(
            f"model.device is cuda, but torch finds no GPU. {why_no_gpu()} "
            "To use the CPU, set model.device to cpu."
        )
    return "cuda" if settings.device != "cpu" and torch.cuda.is_available() else "cpu"


def why_no_gpu() -> str:
    if torch.version.cuda is None:
        return "This build of torch has no CUDA: install one that has."
    return (
        f"This build of torch needs a driver for CUDA {torch.version.cuda}: compare what "
        "nvidia-smi shows, and install a build for that version if it is older."
    )


def pick_dtype(settings: ModelSettings) -> str:
    """Resolve `auto` to bfloat16 where the hardware supports it, since elsewhere it is slow."""
    if settings.dtype != "auto":
        return settings.dtype
    if pick_device(settings) == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(_cpu_flags() & {"avx512_bf16", "amx_bf16", "bf16"})
    return "bfloat16" if native else "float32"


def _cpu_flags() -> set[str]:
    info = Path("/proc/cpuinfo")
    return set(info.read_text().split()) if info.exists() else set()


def load_model(settings: ModelSettings, adapter: Path | None = None, four_bit: bool = False) -> Any:
    """Load the base model, with any warm start and then any adapter merged in."""
    transformers.logging.disable_progress_bar()
    folder, device = model_folder(settings.name, settings.revision), pick_device(settings)
    dtype = getattr(torch, pick_dtype(settings))
    options = _in_four_bits(dtype, device) if four_bit else {}
    start = getattr(settings, "start", None)
    if adapter and is_full_weights(adapter):
        folder, start, adapter = adapter, None, None  # so the base model never takes up memory
    with explained(settings.name, "model.name", "a causal language model"):
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, **options)
    model = merge_adapter(merge_adapter(model, start), adapter)
    return (model if four_bit else model.to(device)).eval()


@timing.loading()
def merge_adapter(model: Any, adapter: Path | None) -> Any:
    """Merge an adapter into the model. A checkpoint of full weights replaces the model instead."""
    if adapter is None:
        return model
    if is_full_weights(adapter):
        return AutoModelForCausalLM.from_pretrained(adapter, dtype=model.dtype).to(model.device)
    from peft import PeftModel

    return PeftModel.from_pretrained(model, adapter, torch_device="cpu").merge_and_unload()


def adapter_hash(adapter: Path | None) -> str | None:
    if adapter is None:
        return None
    return content_hash(adapter / (_FULL_WEIGHTS if is_full_weights(adapter) else _ADAPTER))


def is_full_weights(checkpoint: Path) -> bool:
    return not (checkpoint / _ADAPTER).exists()


def need_bitsandbytes() -> None:
    if not find_spec("bitsandbytes"):
        raise WinnowError("training.four_bit needs bitsandbytes: pip install bitsandbytes")


def _in_four_bits(dtype: torch.dtype, device: str) -> dict[str, Any]:
    need_bitsandbytes()
    quantisation = transformers.BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=dtype,
    )
    return {"quantization_config": quantisation, "device_map": {"": device}}


def supports_tree_attention(model: Any) -> bool:
    """Whether the model can share prompts under a tree mask, which needs plain full attention."""
    config = model.config.get_text_config()
    window = getattr(config, "sliding_window", None)
    kinds = getattr(config, "layer_types", None) or ["sliding" if window else "full_attention"]
    return set(kinds) == {"full_attention"} and bool(model.is_backend_compatible())


def load_tokenizer(settings: ModelSettings) -> Any:
    with explained(settings.name, "model.name", "a causal language model"):
        tokenizer = AutoTokenizer.from_pretrained(model_folder(settings.name, settings.revision))
    if not tokenizer.chat_template:
        raise WinnowError(
            f"{settings.name} has no chat template. Set model.name to an instruction-tuned model."
        )
    for name in settings.template:
        if not re.search(rf"\b{re.escape(name)}\b", str(tokenizer.chat_template)):
            raise WinnowError(
                f"model.template: the chat template of {settings.name} does not use `{name}`. "
                "Correct its spelling, or remove it."
            )
    if settings.template:
        tokenizer.apply_chat_template = partial(tokenizer.apply_chat_template, **settings.template)
    return tokenizer
