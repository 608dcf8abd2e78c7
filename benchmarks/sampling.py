"""Shared-prompt sampling, and one batched `generate` call for the same attempts."""

from collections.abc import Callable

from winnow.config import SamplingSettings
from winnow.policy import Request
from winnow.policy.local import LocalPolicy
from winnow.records import Episode
from winnow.worlds.disk.prompt import PREFILL, STOP

PROMPTS = 8


def sampling_pair(
    policy: LocalPolicy, episodes: list[Episode], attempts: int, settings: SamplingSettings
) -> tuple[Callable[[], object], Callable[[], object], str]:
    chats = list({e.group_id: e.messages[:-1] for e in episodes}.values())[:PROMPTS]
    requests = [
        Request(chat, range(n * attempts, (n + 1) * attempts), PREFILL, STOP)
        for n, chat in enumerate(chats)
    ]
    tokenizer, prompts = policy.tokenizer, [policy.encode(chat, PREFILL) for chat in chats]
    batch = tokenizer.pad({"input_ids": prompts}, padding_side="left", return_tensors="pt")
    # As end tokens, which costs `generate` less than `stop_strings` does.
    stops = [index for token, index in tokenizer.get_vocab().items() if STOP in token]

    def plain() -> object:
        return policy.model.generate(
            **batch.to(policy.model.device),
            do_sample=True,
            temperature=settings.temperature,
            top_k=0,
            max_new_tokens=settings.max_new_tokens,
            num_return_sequences=attempts,
            eos_token_id=[tokenizer.eos_token_id, *stops],
        )

    length = sum(map(len, prompts)) / len(prompts)
    work = f"{len(prompts)} prompts of {length:.0f} tokens, {attempts} attempts at each"
    return lambda: policy.sample(requests), plain, work
