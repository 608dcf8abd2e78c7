"""The `Labeler` protocol of the archive search, and a small labeler that chooses by likelihood."""

import json
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from winnow.errors import WinnowError
from winnow.model.policy import Choice, Policy, SampleRequest
from winnow.records import Message
from winnow.util.arrays import Array
from winnow.util.cache import Cache, cache_folder
from winnow.util.seeds import derive_seed, digest
from winnow.worlds import Approach

CACHE = "labels-1.sqlite"
_SHOWN_SOLUTIONS, _TRIES_FOR_A_LABEL = 6, 8
_TAKES, _SOLVES = "Which approach does the solution take?", "Which approach solves this?"
_NAME = re.compile(r"[A-Za-z][A-Za-z -]{2,38}[A-Za-z]")


class Solution(NamedTuple):
    """A correct reply, and the question that it answers."""

    question: str
    reply: str

    def __str__(self) -> str:
        return f"Problem:\n{self.question}\n\nSolution:\n{_bare(self.reply)}"


class Labeler(Protocol):
    """Names the approaches that solutions take. It never writes a solution."""

    name: str

    def vocabulary(
        self, seeds: Sequence[Solution], known: Sequence[Approach], size: int
    ) -> list[Approach]:
        """List the approaches of the domain, including some that the seeds never took."""

    def plausible(self, questions: Sequence[str], labels: Sequence[Approach]) -> list[list[str]]:
        """List for each question the labels that could solve it, the likeliest first."""

    def label(self, solutions: Sequence[Solution], labels: Sequence[Approach]) -> list[str | None]:
        """Label each solution, with None where it cannot tell."""


class LikelihoodLabeler:
    """Labels a text with the approach whose name a small model finds likeliest.

    Such a model favours some names whatever the text, so each name's log-likelihood is standardised
    over the first texts that are labelled.
    """

    def __init__(
        self, name: str, writer: Policy, score: Callable[[Sequence[Choice]], list[list[float]]]
    ) -> None:
        self.name, self._writer, self._score = name, writer, score
        self._cache = Cache(cache_folder() / CACHE, name)
        self._usual: Array | None = None

    def vocabulary(
        self, seeds: Sequence[Solution], known: Sequence[Approach], size: int
    ) -> list[Approach]:
        """List the world's known approaches, and then those that the model adds to them."""
        labels = {approach.name: approach for approach in known[:size]}
        replies = sorted({seed.reply for seed in seeds}, key=digest)
        shown = "\n".join(map(_bare, replies[:_SHOWN_SOLUTIONS]))
        asked = f"Here are some solutions.\n{shown}\nList techniques that solve such problems."
        opening = "".join(f"- {name}\n" for name in labels) + "-"
        tries = range(_TRIES_FOR_A_LABEL * (size - len(labels)))
        streams = [derive_seed("vocabulary", number) for number in tries]
        request = SampleRequest([Message(role="user", content=asked)], streams, opening, "\n")
        written = (
            [r.text[len(opening) :] for r in self._writer.sample([request])[0]] if tries else []
        )
        names = [re.split(r"[:(\n]", text)[0].strip(" *.").lower() for text in written]
        for name in sorted(filter(_NAME.fullmatch, names), key=names.count, reverse=True):
            if len(labels) < size:
                labels.setdefault(name, Approach(name, name))
        if len(labels) < 2:
            raise WinnowError(
                f"The labeler {self.name} named fewer than two approaches. Set labeler.name to a "
                "larger model, or give the world some `approaches`."
            )
        return list(labels.values())

    def plausible(self, questions: Sequence[str], labels: Sequence[Approach]) -> list[list[str]]:
        scores = self._scores(_SOLVES, questions, labels)
        ranks = np.argsort(-_standardised(scores, scores), 1, kind="stable")
        return [[labels[index].name for index in row] for row in ranks]

    def label(self, solutions: Sequence[Solution], labels: Sequence[Approach]) -> list[str | None]:
        scores = self._scores(_TAKES, list(map(str, solutions)), labels)
        if self._usual is None:  # with the labels' own examples, in case there are few seeds
            examples = [f"Solution:\n{it.example or it.definition}" for it in labels]
            self._usual = np.concatenate([scores, self._scores(_TAKES, examples, labels)])
        return [labels[index].name for index in _standardised(scores, self._usual).argmax(1)]

    def _scores(self, question: str, texts: Sequence[str], labels: Sequence[Approach]) -> Array:
        options = [f" {approach.name}" for approach in labels]
        prompts = {text: f"Approaches:\n{menu(labels)}\n\n{text}\n\n{question}" for text in texts}
        keys = {text: digest(prompt, options) for text, prompt in prompts.items()}
        known = self._cache.get(list(keys.values()))
        missing = [text for text, key in keys.items() if key not in known]
        asked = ([Message(role="user", content=prompts[text])] for text in missing)
        scores = self._score([Choice(messages, "It uses", options) for messages in asked])
        new = {keys[t]: json.dumps(row).encode() for t, row in zip(missing, scores, strict=True)}
        self._cache.put(new)
        known |= new
        return np.array([json.loads(known[keys[text]]) for text in texts]).reshape(-1, len(labels))


def menu(labels: Sequence[Approach]) -> str:
    return "\n".join(f"- {approach.name}: {approach.definition}" for approach in labels)


def _standardised(scores: Array, usual: Array) -> Array:
    result: Array = (scores - usual.mean(0)) / (usual.std(0) + 1e-6)
    return result


def _bare(solution: str) -> str:
    return re.sub(r"```\w*", "", solution).strip()
