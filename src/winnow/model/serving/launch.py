"""Start or connect to a server for a generation's model, and verify the weights that it serves."""

import gc
import json
import logging
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import GenerationConfig

from winnow.config.settings import LabelerSettings, ModelSettings, SamplingSettings, ServerSettings
from winnow.model.chat import end_ids
from winnow.model.loading import (
    adapter_hash,
    is_full_weights,
    load_model,
    load_tokenizer,
    pick_device,
    pick_dtype,
)
from winnow.model.serving.canary import COARSE_MARGIN, FINE_MARGIN, CanaryPrompt, choose_canaries
from winnow.model.serving.client import ServerPolicy
from winnow.model.serving.process import HOST, ServerProcess
from winnow.util.hub import model_folder
from winnow.util.openai_client import Endpoint, EndpointError

log = logging.getLogger(__name__)
_RESTARTS = 2
_VLLM_RANKS = (1, 8, 16, 32, 64, 128, 256, 320, 512)
_VLLM_SHARE_OF_FREE_MEMORY = 0.9


@contextmanager
def served(
    model: ModelSettings, adapter: Path | None, server: ServerSettings, sampling: SamplingSettings
) -> Iterator[ServerPolicy]:
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="winnow-")))
        tokenizer, weights = load_tokenizer(model), adapter_hash(adapter)
        changes_base = getattr(model, "start", None) or (adapter and is_full_weights(adapter))
        as_it_is = server.url or (server.kind == "vllm" and not changes_base)
        copy = None if as_it_is else scratch / "model"
        exact = pick_dtype(model) == "float32" and server.kind != "other" and not server.url
        margin = FINE_MARGIN if exact else COARSE_MARGIN
        canaries = _canaries_and_copy(model, adapter, tokenizer, copy, margin)
        gc.collect()
        torch.cuda.empty_cache()  # the server needs the memory
        # vLLM keys its prefix cache by an adapter's name, so each set of weights gets its own.
        name = f"winnow-{weights[:16]}" if weights else server.model or model.name
        process, restarts = None, iter(range(_RESTARTS))
        if server.url:
            endpoint = Endpoint(server.url, server)
            if adapter and server.kind == "vllm":
                _load_adapter(endpoint, name, adapter)
        else:
            command = (
                _command_for_merged(model, copy, server)
                if copy
                else _vllm_on_the_base(model, adapter, name)
            )
            name = str(copy) if copy else name
            process = ServerProcess([*command, *server.arguments], server, scratch / "log")
            cleanup.callback(process.stop)
            process.start()
            endpoint = Endpoint(process.url, server, keyed=False)

        def revive() -> bool:
            if process is None or next(restarts, None) is None:
                return False
            log.warning("the server stopped answering, and is started again")
            process.start()
            return bool(policy.verify_served_weights(canaries))

        policy = ServerPolicy(endpoint, name, tokenizer, (server, sampling), weights, revive)
        agreed, asked = policy.verify_served_weights(canaries), len(canaries)
        unlike_base = sum(canary.unlike_base for canary in canaries)
        base = f", and the base model {asked - unlike_base}" if adapter else ""
        log.info("the server gives %d of this model's %d answers%s", agreed, asked, base)
        if adapter and unlike_base < 2:
            log.warning("the adapter changes so little that the base model would pass for it")
        yield policy


@contextmanager
def chat_server(settings: LabelerSettings) -> Iterator[Endpoint]:
    """Start vLLM on a labeler, which it serves under the labeler's name."""
    folder = model_folder(settings.name, settings.revision, "labeler.name")
    command = [*vllm_command(folder), "--served-model-name", settings.name, *settings.arguments]
    with tempfile.TemporaryDirectory(prefix="winnow-") as scratch:
        process = ServerProcess(command, settings, Path(scratch, "log"))
        try:
            process.start()
            yield Endpoint(process.url, settings, keyed=False)
        finally:
            process.stop()


def _canaries_and_copy(
    settings: ModelSettings, adapter: Path | None, tokenizer: Any, copy: Path | None, margin: float
) -> list[CanaryPrompt]:
    """Choose the canaries, and save the merged model to any `copy`, less its sampling defaults."""
    canaries, model = choose_canaries(load_model(settings), tokenizer, adapter, margin)
    if copy:
        ends = end_ids(tokenizer, model.generation_config.eos_token_id)
        model.generation_config = GenerationConfig(eos_token_id=ends)
        model.save_pretrained(copy)
        tokenizer.save_pretrained(copy)
    return canaries


def _command_for_merged(model: ModelSettings, folder: Path, server: ServerSettings) -> list[str]:
    if server.kind == "other":
        return [part.replace("{model}", str(folder)) for part in server.command]
    if server.kind == "vllm":
        return [*vllm_command(folder), "--dtype", pick_dtype(model)]
    options = f"--host {HOST} --port {{port}} --device {pick_device(model)}"
    return ["transformers", "serve", str(folder), *options.split(), "--dtype", pick_dtype(model)]


def vllm_command(folder: Path, reserved_bytes: int = 0) -> list[str]:
    """vLLM's own share of memory is of the whole GPU, which fails beside a labeler's server."""
    options = f"--host {HOST} --port {{port}} --generation-config vllm"
    if torch.cuda.is_available():
        free, total = torch.cuda.mem_get_info()
        share = _VLLM_SHARE_OF_FREE_MEMORY * (free - reserved_bytes) / total
        options += f" --gpu-memory-utilization {share:.2f}"
    return ["vllm", "serve", str(folder), *options.split()]


def _vllm_on_the_base(model: ModelSettings, adapter: Path | None, name: str) -> list[str]:
    folder = model_folder(model.name, model.revision)
    command = [*vllm_command(folder), "--dtype", pick_dtype(model)]
    if adapter is None:
        return [*command, "--served-model-name", name]
    rank = json.loads((adapter / "adapter_config.json").read_bytes())["r"]
    module = json.dumps({"name": name, "path": str(adapter.absolute())})
    return [*command, *lora_options(rank), "--lora-modules", module]


def lora_options(rank: int) -> list[str]:
    allowed = next((size for size in _VLLM_RANKS if size >= rank), rank)
    return ["--enable-lora", "--max-lora-rank", str(allowed)]


def _load_adapter(endpoint: Endpoint, name: str, adapter: Path) -> None:
    """Load an adapter into a running vLLM. It stays loaded, since another job may be using it."""
    try:
        endpoint.post(
            "load_lora_adapter", {"lora_name": name, "lora_path": str(adapter.absolute())}
        )
    except EndpointError as error:
        if error.status != 400 or "already" not in str(error):
            raise EndpointError(
                f"{error}\nThat server must see {adapter.absolute()}, and be started with "
                "--enable-lora, a --max-lora-rank that fits, and "
                "VLLM_ALLOW_RUNTIME_LORA_UPDATING=True."
            ) from None
