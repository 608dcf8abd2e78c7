"""Shared-prompt sampling, and one batched `generate` call for the same attempts."""

from contextlib import ExitStack

from finished import Finished
from pairs import Pair

from winnow.policy import Request
from winnow.records import Episode, read_records
from winnow.stages._model import local_policy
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
            Request(chat, range(n * self.each, (n + 1) * self.each), PREFILL, STOP)
            for n, chat in enumerate(self._chats)
        ]
        replies = [reply for group in self.policy.sample(requests) for reply in group]
        return sum(len(reply.tokens.reply) for reply in replies if reply.tokens)


def beside_generate(finished: Finished, generation: int, _: ExitStack) -> Pair:
    attempts = Attempts(finished, generation)
    model, tokenizer = attempts.policy.model, attempts.policy.tokenizer
    batch = tokenizer.pad({"input_ids": attempts.prompts}, padding_side="left", return_tensors="pt")
    # As end tokens, which costs `generate` less than `stop_strings` does.
    stops = [index for token, index in tokenizer.get_vocab().items() if STOP in token]

    def plain() -> object:
        return model.generate(
            **batch.to(model.device),
            do_sample=True,
            temperature=attempts.settings.temperature,
            top_k=0,
            max_new_tokens=attempts.settings.max_new_tokens,
            num_return_sequences=attempts.each,
            eos_token_id=[tokenizer.eos_token_id, *stops],
        )

    return Pair(attempts.sample, plain, "transformers.generate", attempts.work)
