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


class Policy(Protocol):
    @property
    def adapter_hash(self) -> str | None:
        """Which weights act: None for the base model."""

    def sample(self, requests: Sequence[Request]) -> list[list[Reply]]: ...
