"""Shared-prompt sampling, and llama.cpp's server on the same weights in 16 bits."""

import json
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import requests
import torch
from finished import Finished
from pairs import Pair, seconds
from sampling import PROMPTS, Attempts

from winnow.config.settings import ServerSettings
from winnow.model.serving.process import ServerProcess
from winnow.worlds.disk.prompt import STOP


def convert(model: Any, tokenizer: Any, file: Path) -> None:
    """Only for Llama's design, with plain rotary positions and a byte-level vocabulary."""
    config, writer = model.config, gguf.GGUFWriter(file, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    ids, special = range(config.vocab_size), tokenizer.added_tokens_decoder
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(ids)))
    writer.add_token_types([gguf.TokenType(3 if n in special else 1) for n in ids])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, stored in model.named_parameters():
        weight = stored.detach().cpu()
        if "q_proj" in name or "k_proj" in name:  # it rotates neighbours, and transformers halves
            weight = (
                weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
            )
        weight = weight.half() if weight.ndim == 2 else weight.float()
        writer.add_tensor(names.get_name(name, (".weight",)), weight.contiguous().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def serving(file: Path, slots: int, length: int, options: str = "") -> Iterator[str]:
    options += f" --host 127.0.0.1 --port {{port}} --parallel {slots} --ctx-size {slots * length}"
    options += f" --threads {torch.get_num_threads()}"
    command = ["llama-server", "--model", str(file), *options.split()]
    server = ServerProcess(command, ServerSettings(), file.with_name("log"))
    try:
        server.start()
        said = file.with_name("log").read_text(errors="replace")
        if "SSE3 = 1" in said and "AVX2 = 1" not in said:
            sys.exit("error: this llama-server was built without AVX2. Build it for this CPU.")
        yield server.url.replace("/v1", "/completion")
    finally:
        server.stop()


def complete(url: str, prompt: list[int], **settings: Any) -> Any:
    request = {"prompt": prompt, "cache_prompt": True, "samplers": ["temperature"]} | settings
    answer = requests.post(url, json=request, timeout=900)
    answer.raise_for_status()
    return answer.json()


def check_conversion(model: Any, file: Path, prompt: list[int]) -> None:
    with torch.no_grad(), serving(file, 1, 2 * len(prompt)) as url:
        logprobs = model(torch.tensor([prompt], device=model.device)).logits[0, -1].log_softmax(0)
        (first,) = complete(url, prompt, n_predict=1, n_probs=5)["completion_probabilities"]
    if any(abs(logprobs[it["id"]] - it["logprob"]) > 0.3 for it in first["top_logprobs"]):
        sys.exit("error: this model is not converted rightly. Leave it out with --only.")


def beside_llama_cpp(finished: Finished, generation: int, cleanup: ExitStack) -> Pair:
    attempts = Attempts(finished, generation)
    file = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "model.gguf")
    convert(attempts.policy.model, attempts.policy.tokenizer, file)
    check_conversion(attempts.policy.model, file, attempts.prompts[0])
    longest, temperature = attempts.settings.max_new_tokens, attempts.settings.temperature
    length = max(map(len, attempts.prompts)) + longest + 1

    def replies(url: str, prompt: list[int]) -> None:
        found = complete(
            url,
            prompt,
            n_cmpl=attempts.each,
            n_predict=longest,
            temperature=temperature,
            stop=[STOP],
        )
        if len(found) != attempts.each or not isinstance(found, list):
            sys.exit("error: this llama-server gives one reply to a request. Upgrade it.")

    def served(at_once: int, options: str) -> float:
        """By a new server, which has not yet seen these prompts."""
        with (
            serving(file, at_once * attempts.each, length, options) as url,
            ThreadPoolExecutor(at_once) as pool,
        ):
            return seconds(lambda: list(pool.map(partial(replies, url), attempts.prompts)))

    peers = {
        f"{n * attempts.each} slots {options}".strip(): partial(served, n, options)
        for n in (2, PROMPTS)
        for options in ("", "--kv-unified")
    }
    return Pair(attempts.sample, peers, "llama-server in float16", attempts.work)
