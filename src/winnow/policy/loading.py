"""Load a model on the best device at hand."""

from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer

from winnow.config import ModelSettings
from winnow.errors import WinnowError


def pick_device(settings: ModelSettings) -> str:
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise WinnowError("model.device is cuda, but torch finds no GPU. Set it to auto or cpu.")
    return "cuda" if settings.device != "cpu" and torch.cuda.is_available() else "cpu"


def pick_dtype(settings: ModelSettings) -> str:
    """Without instructions for it, bfloat16 is several times slower than float32."""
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


def load_model(settings: ModelSettings, adapter: Path | None = None) -> Any:
    """The base model, with any adapter merged in."""
    transformers.logging.disable_progress_bar()
    model = AutoModelForCausalLM.from_pretrained(
        settings.name, revision=settings.revision, dtype=getattr(torch, pick_dtype(settings))
    )
    if adapter is not None:
        from peft import PeftModel

        model = PeftModel.from_pretrained(model, adapter, torch_device="cpu").merge_and_unload()
    return model.to(pick_device(settings)).eval()


def load_tokenizer(settings: ModelSettings) -> Any:
    return AutoTokenizer.from_pretrained(settings.name, revision=settings.revision)
