"""What every policy offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from winnow.records import Message, Tokens


@dataclass(frozen=True)
class Request:
    """One reply is wanted for each seed. It opens with `prefill`, and ends once it holds `stop`."""

    messages: Sequence[Message]
    seeds: Sequence[int]
    prefill: str = ""
    stop: str | None = None


@dataclass(frozen=True)
class Reply:
    """`text` includes the prefill. A reply that is not `finished` ran out of tokens."""

    text: str
    finished: bool
    tokens: Tokens | None = None


@dataclass(frozen=True)
class Choice:
    """Some ways in which a reply that opens with `prefill` could go on."""

    messages: Sequence[Message]
    prefill: str
    options: Sequence[str]


class Policy(Protocol):
    @property
    def adapter_hash(self) -> str | None:
        """Which weights act: None for the base model."""

    def sample(self, requests: Sequence[Request]) -> list[list[Reply]]: ...

    def score(self, questions: Sequence[Choice]) -> list[list[float]]:
        """The log-likelihood of each option."""
