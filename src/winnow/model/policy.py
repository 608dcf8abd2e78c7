"""The `Policy` protocol, which the local sampler and the server client both implement."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from winnow.errors import WinnowError

if TYPE_CHECKING:
    from winnow.records import Message, Tokens


@dataclass(frozen=True)
class SampleRequest:
    """A request for a reply per seed. Each opens with `prefill`, and its answer ends at `stop`."""

    messages: Sequence[Message]
    seeds: Sequence[int]
    prefill: str = ""
    stop: str | None = None


@dataclass(frozen=True)
class Reply:
    """A sampled reply, with its prefill. One that is not `finished` ran out of tokens."""

    text: str
    finished: bool
    tokens: Tokens | None = None


@dataclass(frozen=True)
class Choice:
    """A multiple-choice question: the `options` are ways to continue a reply after `prefill`."""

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
        """Identify the weights that sample, with None for the base model."""

    def sample(self, requests: Sequence[SampleRequest]) -> list[list[Reply]]: ...

    def longest(self, messages: Sequence[Message], prefill: str) -> int:
        """Count the tokens of a conversation, plus those of the longest reply that it could get."""
