"""A vLLM server that samples for on-policy training, and takes turns with it on one GPU.

The server sleeps while the model is updated, and wakes with the new weights.
"""

import gc
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import torch

from winnow.config.settings import SamplingSettings, ServerSettings, StartedModel
from winnow.model.loading import load_model, load_tokenizer
from winnow.model.serving.canary import COARSE_MARGIN, FINE_MARGIN, canaries_in_training
from winnow.model.serving.client import ServerPolicy
from winnow.model.serving.launch import lora_options, vllm_command
from winnow.model.serving.process import ServerProcess
from winnow.util.hub import model_folder
from winnow.util.openai_client import Endpoint, origin_of

_NAME = "winnow"


class TrainingServer:
    """Serves `model`, which is being trained. `policy` can sample only within `awake`."""

    def __init__(
        self,
        model: Any,
        base: StartedModel,
        settings: tuple[ServerSettings, SamplingSettings],
        reserved_bytes: int,
        cleanup: ExitStack,
    ) -> None:
        self._model, self._dtype, self._steps = model, base.dtype, count()
        self._has_adapter = hasattr(model, "peft_config")
        self._tokenizer, server = load_tokenizer(base), settings[0]
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="winnow-")))
        self._weights, options = scratch / "weights", ["--enable-sleep-mode", "--dtype", base.dtype]
        variables = {"VLLM_SERVER_DEV_MODE": "1"}  # which offers sleep mode over HTTP
        if self._has_adapter:
            folder = self._frozen(base, scratch / "base")
            options += lora_options(model.peft_config["default"].r)
            variables["VLLM_ALLOW_RUNTIME_LORA_UPDATING"] = "True"
        else:
            folder = self._save()
            self._tokenizer.save_pretrained(folder)
        _give_back_memory()
        command = [*vllm_command(folder, reserved_bytes), "--served-model-name", _NAME, *options]
        process = ServerProcess([*command, *server.arguments], server, scratch / "log", variables)
        cleanup.callback(process.stop)
        process.start()
        self._api = Endpoint(process.url, server, keyed=False)
        self._control = Endpoint(origin_of(process.url), server, keyed=False)
        self.policy = ServerPolicy(self._api, _NAME, self._tokenizer, settings, None)
        self._sleep()

    @contextmanager
    def awake(self) -> Iterator[None]:
        margin = FINE_MARGIN if self._dtype == "float32" else COARSE_MARGIN
        canaries, folder = canaries_in_training(self._model, self._tokenizer, margin), self._save()
        _give_back_memory()
        if self._has_adapter:
            # vLLM keys its prefix cache by an adapter's name, so each step has its own.
            self.policy.name = name = f"{_NAME}-{next(self._steps)}"
            self._control.post("wake_up", {})
            self._api.post("load_lora_adapter", {"lora_name": name, "lora_path": str(folder)})
        else:
            self._control.post("wake_up?tags=weights", {})
            self._control.post("collective_rpc", {"method": "reload_weights"})
            self._control.post("wake_up?tags=kv_cache", {})
        self.policy.verify_served_weights(canaries)
        yield
        if self._has_adapter:
            self._api.post("unload_lora_adapter", {"lora_name": self.policy.name})
            shutil.rmtree(folder)
        self._sleep()

    def _sleep(self) -> None:
        """Level 1 keeps the frozen weights in the host's memory, and level 2 discards them."""
        self._control.post(f"sleep?level={1 if self._has_adapter else 2}", {})

    def _frozen(self, base: StartedModel, copy: Path) -> Path:
        if base.start is None:
            return model_folder(base.name, base.revision)
        load_model(base.model_copy(update={"device": "cpu"})).save_pretrained(copy)
        self._tokenizer.save_pretrained(copy)
        return copy

    def _save(self) -> Path:
        if self._has_adapter:
            self._model.save_pretrained(self._weights, save_embedding_layers=False)
        else:  # in the server's dtype, which may halve what each step writes
            dtype, own = getattr(torch, self._dtype), self._model.state_dict()
            weights = {name: weight.to("cpu", dtype) for name, weight in own.items()}
            self._model.save_pretrained(self._weights, state_dict=weights)
        return self._weights


def _give_back_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()
