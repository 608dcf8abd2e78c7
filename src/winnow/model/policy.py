"""What every policy offers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from winnow.errors import WinnowError

if TYPE_CHECKING:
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


class Unanswered(WinnowError):
    """A policy gave up. `replies` holds those that it had by then, and None for the rest."""

    def __init__(self, message: str, replies: list[list[Reply | None]]) -> None:
        super().__init__(message)
        self.replies = replies


class Policy(Protocol):
    @property
    def adapter_hash(self) -> str | None:
        """Which weights act: None for the base model."""

    def sample(self, requests: Sequence[Request]) -> list[list[Reply]]: ...

    def longest(self, messages: Sequence[Message], prefill: str) -> int:
        """The tokens of a conversation, with the longest reply that it could get."""
