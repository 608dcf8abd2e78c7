"""Shared-prompt sampling, and one batched `generate` call for the same attempts."""

from contextlib import ExitStack
from functools import partial

from finished import Finished
from pairs import Pair, seconds

from winnow.model.policy import SampleRequest
from winnow.records import Episode, read_records
from winnow.study.stages._model import local_policy
from winnow.worlds.disk.prompt import PREFILL, STOP

PROMPTS = 8


class Attempts:
    """Some of a generation's prompts, each with as many attempts as the study makes."""

    def __init__(self, finished: Finished, generation: int) -> None:
        self.policy = local_policy(finished.job("rollout", generation))
        self.each, self.settings = finished.study.rollout.attempts, finished.study.sampling
        episodes = read_records(finished.job("verify", generation).input("episodes"), Episode)
        self._chats = list({e.group_id: e.messages[:-1] for e in episodes}.values())[:PROMPTS]
        self.prompts = [self.policy.encode(chat, PREFILL) for chat in self._chats]
        length = sum(map(len, self.prompts)) / len(self.prompts)
        self.work = f"{len(self.prompts)} prompts of {length:.0f} tokens, {self.each} replies each"

    def sample(self) -> int:
        requests = [
            SampleRequest(chat, range(n * self.each, (n + 1) * self.each), PREFILL, STOP)
            for n, chat in enumerate(self._chats)
        ]
        replies = [reply for group in self.policy.sample(requests) for reply in group]
        return sum(len(reply.tokens.reply) for reply in replies if reply.tokens)


def beside_generate(finished: Finished, generation: int, _: ExitStack) -> Pair:
    attempts = Attempts(finished, generation)
    model, tokenizer = attempts.policy.model, attempts.policy.tokenizer
    # As end tokens, which costs `generate` less than `stop_strings` does.
    stops = [index for token, index in tokenizer.get_vocab().items() if STOP in token]

    def plain(size: int) -> None:
        for start in range(0, len(attempts.prompts), size):
            prompts = {"input_ids": attempts.prompts[start : start + size]}
            model.generate(
                **tokenizer.pad(prompts, padding_side="left", return_tensors="pt").to(model.device),
                do_sample=True,
                temperature=attempts.settings.temperature,
                top_k=0,
                max_new_tokens=attempts.settings.max_new_tokens,
                num_return_sequences=attempts.each,
                eos_token_id=[tokenizer.eos_token_id, *stops],
            )

    peers = {f"batches of {n} prompts": partial(seconds, partial(plain, n)) for n in (2, PROMPTS)}
    return Pair(attempts.sample, peers, "transformers.generate", attempts.work)
