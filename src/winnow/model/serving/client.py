"""The policy that samples from an OpenAI-compatible server.

It uses /completions, with the chat template applied here: only so can a reply be prefilled.
"""

import json
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from winnow.config.settings import SamplingSettings, ServerSettings
from winnow.errors import WinnowError
from winnow.model.chat import end_ids, prompt_text, reply_text, stop_condition, token_ids
from winnow.model.policy import Reply, SampleRequest, Unanswered
from winnow.model.serving.canary import CanaryPrompt, enough_agree
from winnow.records import Message, Tokens
from winnow.util import activity
from winnow.util.openai_client import Endpoint
from winnow.util.thoughts import has_stopped

# What keeps each server from narrowing the distribution, and from hiding how a reply ended.
_FULL_DISTRIBUTION = {"top_k": 0, "repetition_penalty": 1.0}
_DIALECTS: dict[str, dict[str, Any]] = {
    "vllm": _FULL_DISTRIBUTION
    | {"min_p": 0, "return_token_ids": True, "include_stop_str_in_output": True},
    "transformers": {"generation_config": json.dumps(_FULL_DISTRIBUTION | {"do_sample": True})},
}


class ServerPolicy:
    """Samples from a server. After a lasting failure, `revive` says whether to try again."""

    def __init__(
        self,
        endpoint: Endpoint,
        name: str,
        tokenizer: Any,
        settings: tuple[ServerSettings, SamplingSettings],
        adapter_hash: str | None,
        revive: Callable[[], bool] = lambda: False,
    ) -> None:
        self._endpoint, self.name, self._tokenizer = endpoint, name, tokenizer
        self._server, self.sampling = settings
        self.adapter_hash, self._revive = adapter_hash, revive
        self._end_ids = end_ids(tokenizer)
        # A server adds the tokenizer's opening token itself.
        self._added = tokenizer.decode(tokenizer.encode(""))

    def verify_served_weights(self, canaries: Sequence[CanaryPrompt]) -> int:
        """Raise unless the server has the wanted weights. Return how many canaries it got right."""

        def agrees(canary: CanaryPrompt) -> bool:
            text = self._complete(canary.prompt, temperature=0, max_tokens=1)[0]
            return text.strip() == canary.answer

        answers, error = self._endpoint.each(agrees, canaries)
        if error:
            raise error
        agreed = sum(agreement := list(map(bool, answers)))
        if not enough_agree(canaries, agreement):
            wanted = f"adapter {self.adapter_hash[:12]}" if self.adapter_hash else "wanted model"
            raise WinnowError(
                f"{self._endpoint.origin} does not serve the {wanted} as `{self.name}`: it gave "
                f"{agreed} of that model's {len(canaries)} answers. It may hold a stale "
                "adapter, another model, or a coarsely quantised one. Restart it on the right one."
            )
        return agreed

    def longest(self, messages: Sequence[Message], prefill: str) -> int:
        prompt = prompt_text(self._tokenizer, messages, prefill)
        return len(token_ids(self._tokenizer, prompt)) + self.sampling.max_new_tokens

    def sample(self, requests: Sequence[SampleRequest]) -> list[list[Reply]]:
        """Send a request for each reply, since servers differ in what `n` does."""
        prompts = [prompt_text(self._tokenizer, r.messages, r.prefill) for r in requests]
        encoded = [token_ids(self._tokenizer, prompt) for prompt in prompts]
        draws = [(n, seed) for n, request in enumerate(requests) for seed in request.seeds]
        answers: dict[int, tuple[str, bool, list[int] | None]] = {}

        def ask(index: int) -> None:
            n, seed = draws[index]
            say(f"{len(answers)} of {len(draws)} replies")
            options = {
                "temperature": self.sampling.temperature,
                "max_tokens": self.sampling.max_new_tokens,
                "seed": seed % (1 << 31),
            }
            stop = requests[n].stop if self._server.kind in _DIALECTS else None
            answer = self._complete(prompts[n], **options, **({"stop": [stop]} if stop else {}))
            opening = reply_text(self._tokenizer, encoded[n], requests[n].prefill, "")
            if stop and stop in answer[0] and not has_stopped(opening, answer[0], stop):
                answer = self._complete(prompts[n], **options)  # it stopped within the thoughts
            answers[index] = answer

        error: WinnowError | None = None
        while (missing := [i for i in range(len(draws)) if i not in answers]) and not error:
            with activity.part() as say:
                _, error = self._endpoint.each(ask, missing)
            try:
                error = None if error and self._revive() else error
            except WinnowError as failed:
                error = failed
        flat = (
            self._reply(requests[n], encoded[n], *answers[index]) if index in answers else None
            for index, (n, _) in enumerate(draws)
        )
        replies = [list(islice(flat, len(request.seeds))) for request in requests]
        if error:
            cure = "Mend the server and run again: the finished episodes are kept."
            raise Unanswered(f"{error}\n{cure}", replies)
        return [[reply for reply in group if reply] for group in replies]

    def _complete(self, prompt: str, **options: Any) -> tuple[str, bool, list[int] | None]:
        """Return the text, whether it ended before the limit, and any ids that the server gives."""
        body = {"model": self.name, "prompt": prompt.removeprefix(self._added), "top_p": 1.0}
        if self._server.kind == "vllm":
            body["stop_token_ids"] = self._end_ids
        body |= _DIALECTS.get(self._server.kind, {}) | self._server.extra | options

        def read(choice: Any) -> tuple[str, bool, list[int] | None]:
            text = self._endpoint.without_secrets(choice["text"] + "")
            ids = choice.get("token_ids") if text == choice["text"] else None  # they spell it too
            return text, choice["finish_reason"] == "stop", ids

        return self._endpoint.choice("completions", body, read)

    def _reply(
        self,
        request: SampleRequest,
        prompt: list[int],
        text: str,
        ended: bool,
        sampled: list[int] | None,
    ) -> Reply:
        """Build a reply that ends as the local sampler's do: the end token follows `stop`."""
        ids, decode = list(sampled or token_ids(self._tokenizer, text)), self._tokenizer.decode
        end = self._tokenizer.eos_token_id
        if ended and ids and ids[-1] in (*self._end_ids, *self._tokenizer.all_special_ids):
            end = ids.pop()
        is_complete = stop_condition(self._tokenizer, prompt, request.prefill, request.stop)
        if forced := is_complete(ids):
            length = bisect_left(range(len(ids)), True, key=lambda n: is_complete(ids[:n]))
            ids, ended, end = ids[:length], True, self._tokenizer.eos_token_id
        tokens = Tokens(prompt=prompt, reply=[*ids, end] if ended else ids, forced_end=forced)
        return Reply(
            reply_text(self._tokenizer, prompt, request.prefill, decode(ids)), ended, tokens
        )
