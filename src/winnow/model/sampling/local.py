"""The policy that samples in this process, through transformers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from winnow.config.settings import ModelSettings, SamplingSettings
from winnow.model.chat import end_ids, prompt_text, reply_text, stop_condition, token_ids
from winnow.model.loading import adapter_hash, load_model, load_tokenizer, supports_tree_attention
from winnow.model.oom import OomBackoff
from winnow.model.policy import Choice, Reply, SampleRequest
from winnow.model.sampling.openings import alike
from winnow.model.sampling.sampler import PromptGroup, SampledSequence, sample
from winnow.records import Message, Tokens
from winnow.util import activity

# Bounds on one batch, and so on memory.
_BATCH_ATTEMPTS, _BATCH_PROMPT_TOKENS = 512, 4096
# A padded batch holds a copy of the longest prompt for each attempt. These bound their sum.
_PADDED_TOKENS_ON_A_CPU, _PADDED_TOKENS_ON_A_GPU = 65_536, 262_144


class LocalPolicy:
    def __init__(
        self, model: Any, tokenizer: Any, sampling: SamplingSettings, adapter_hash: str | None
    ) -> None:
        self.model, self.tokenizer, self.adapter_hash = model, tokenizer, adapter_hash
        self.sampling = sampling
        self._backoff = OomBackoff(
            "Sampling", "Use a smaller model, or shorter prompts and replies."
        )
        self._end_ids = end_ids(tokenizer, model.generation_config.eos_token_id)

    @classmethod
    def load(
        cls, model: ModelSettings, sampling: SamplingSettings, adapter: Path | None = None
    ) -> "LocalPolicy":
        weights = adapter_hash(adapter)
        return cls(load_model(model, adapter), load_tokenizer(model), sampling, weights)

    def encode(self, messages: Sequence[Message], prefill: str = "") -> list[int]:
        return token_ids(self.tokenizer, prompt_text(self.tokenizer, messages, prefill))

    def longest(self, messages: Sequence[Message], prefill: str) -> int:
        return len(self.encode(messages, prefill)) + self.sampling.max_new_tokens

    def sample(self, requests: Sequence[SampleRequest]) -> list[list[Reply]]:
        groups = [self._group(request) for request in requests]
        temperature, length = self.sampling.temperature, self.sampling.max_new_tokens
        self._sample_in_batches(groups, temperature, lambda _: length)
        return [
            [self._reply(request, group, draw) for draw in group.draws]
            for request, group in zip(requests, groups, strict=True)
        ]

    def score(self, questions: Sequence[Choice]) -> list[list[float]]:
        """Return the log-likelihood of each option of each question."""
        groups = []
        for question in questions:
            scripts = self.tokenizer(list(question.options), add_special_tokens=False).input_ids
            prompt = self.encode(question.messages, question.prefill)
            groups.append(
                PromptGroup(prompt, [SampledSequence(script=script) for script in scripts])
            )
        self._score_scripts(groups)
        return [[sum(draw.logprobs) for draw in group.draws] for group in groups]

    def measure(self, replies: Sequence[Tokens]) -> None:
        """Fill in the log-probabilities and entropy of replies that a server sampled."""
        groups = [
            PromptGroup(tokens.prompt, [SampledSequence(script=tokens.reply)]) for tokens in replies
        ]
        self._score_scripts(groups)
        for tokens, (draw,) in zip(replies, (group.draws for group in groups), strict=True):
            tokens.logprobs = [round(logprob, 4) for logprob in draw.logprobs]
            tokens.entropy = round(fmean(draw.entropies), 4)

    def _score_scripts(self, groups: list[PromptGroup]) -> None:
        self._sample_in_batches(
            groups, 1.0, lambda batch: max(len(d.script) for g in batch for d in g.draws)
        )

    def _sample_in_batches(
        self,
        groups: list[PromptGroup],
        temperature: float,
        length: Callable[[list[PromptGroup]], int],
    ) -> None:
        """Fill in every sequence. A batch that runs out of memory starts again from its seeds."""
        begun: list[tuple[SampledSequence, Any]] = []
        done: set[int] = set()

        def work() -> None:
            for draw, state in begun:
                draw.rewind(state)
            left = [replace(g, draws=[d for d in g.draws if id(d) not in done]) for g in groups]
            for batch in activity.counted(list(self._batches(left)), "batch"):
                begun[:] = [(draw, draw.rng.getstate()) for group in batch for draw in group.draws]
                sample(self.model, batch, self._end_ids, temperature, length(batch))
                done.update(id(draw) for draw, _ in begun)

        self._backoff.run(work, lambda: len(begun) > 1)

    def _batches(self, groups: list[PromptGroup]) -> Iterator[list[PromptGroup]]:
        divisor = self._backoff.divisor
        attempts = max(1, _BATCH_ATTEMPTS // divisor)
        if supports_tree_attention(self.model):
            return _tree_batches(groups, attempts, _BATCH_PROMPT_TOKENS // divisor)
        on_a_cpu = self.model.device.type == "cpu"
        tokens = _PADDED_TOKENS_ON_A_CPU if on_a_cpu else _PADDED_TOKENS_ON_A_GPU
        return _padded_batches(groups, attempts, tokens // divisor)

    def _group(self, request: SampleRequest) -> PromptGroup:
        prompt = self.encode(request.messages, request.prefill)
        complete = stop_condition(self.tokenizer, prompt, request.prefill, request.stop)
        draws = [SampledSequence(Random(seed)) for seed in request.seeds]
        return PromptGroup(prompt, draws, complete)

    def _reply(self, request: SampleRequest, group: PromptGroup, draw: SampledSequence) -> Reply:
        text = self.tokenizer.decode(draw.ids[:-1] if draw.finished else draw.ids)
        tokens = Tokens(
            prompt=list(group.prompt),
            reply=draw.ids,
            logprobs=[round(logprob, 4) for logprob in draw.logprobs],
            entropy=round(fmean(draw.entropies), 4),
            forced_end=len(draw.entropies) < len(draw.ids),
        )
        text = reply_text(self.tokenizer, group.prompt, request.prefill, text)
        return Reply(text, draw.finished, tokens)


def _tree_batches(
    groups: list[PromptGroup], most: int, most_tokens: int
) -> Iterator[list[PromptGroup]]:
    """If one batch is too few, put together prompts that begin alike or have similar lengths."""
    batch: list[PromptGroup] = []
    if sum(len(group.prompt) for group in groups) > most_tokens:
        sets = alike([group.prompt for group in groups])
        sets.sort(key=lambda own: len(groups[own[0]].prompt))
        groups = [groups[index] for own in sets for index in own]
    for group in groups:
        for start in range(0, len(group.draws), most):
            part = replace(group, draws=group.draws[start : start + most])
            attempts = sum(len(member.draws) for member in [*batch, part])
            tokens = sum(len(member.prompt) for member in [*batch, part])
            if batch and (attempts > most or tokens > most_tokens):
                yield batch
                batch = []
            batch.append(part)
    if batch:
        yield batch


def _padded_batches(
    groups: list[PromptGroup], most: int, most_tokens: int
) -> Iterator[list[PromptGroup]]:
    """Put prompts of similar lengths together, the longest first, so that little is padding."""
    batch: list[PromptGroup] = []
    room = 0  # for attempts, in this batch
    for group in sorted(groups, key=lambda group: -len(group.prompt)):
        left = group.draws
        while left:
            if not room:
                if batch:
                    yield batch
                batch, room = [], max(1, min(most, most_tokens // len(group.prompt)))
            taken, left = left[:room], left[room:]
            batch.append(replace(group, draws=taken))
            room -= len(taken)
    if batch:
        yield batch
