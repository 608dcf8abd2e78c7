"""A conversation with a model, sampled as a study samples it."""

from pathlib import Path

from winnow.config.settings import ModelSettings, SamplingSettings
from winnow.model.policy import Reply, SampleRequest
from winnow.model.sampling.local import LocalPolicy
from winnow.records import Message
from winnow.util.seeds import derive_seed
from winnow.util.text import clean


class Conversation:
    """The model's replies are only text here: nothing that it writes is run."""

    def __init__(
        self,
        model: ModelSettings,
        weights: Path | None,
        sampling: SamplingSettings,
        system: str | None,
    ) -> None:
        self._policy = LocalPolicy.load(model, sampling, weights)
        self._opening = [Message(role="system", content=system)] if system else []
        self._messages, self._replies = list(self._opening), 0

    def start_again(self) -> None:
        self._messages = list(self._opening)

    def reply_to(self, text: str) -> Reply:
        self._messages.append(Message(role="user", content=clean(text)))
        self._replies += 1
        request = SampleRequest(self._messages, [derive_seed("chat", self._replies)])
        ((reply,),) = self._policy.sample([request])
        self._messages.append(Message(role="assistant", content=reply.text))
        return reply
