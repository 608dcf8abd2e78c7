"""What a search asks of its labeler, and a small one that answers by likelihood."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Protocol

from winnow.cache import Cache, cache_folder
from winnow.errors import WinnowError
from winnow.policy import Choice, Policy, Request
from winnow.records import Message
from winnow.seeds import derive_seed, digest
from winnow.worlds import Approach

CACHE = "labels-1.sqlite"
_SHOWN_SOLUTIONS, _TRIES_FOR_A_LABEL = 6, 8
_NAME = re.compile(r"[A-Za-z][A-Za-z -]{2,38}[A-Za-z]")


class Labeler(Protocol):
    """It writes labels, and never a solution."""

    name: str

    def vocabulary(
        self, seeds: Sequence[str], known: Sequence[Approach], size: int
    ) -> list[Approach]:
        """Approaches of the domain, also some that the seeds never took."""

    def plausible(self, questions: Sequence[str], labels: Sequence[Approach]) -> list[list[str]]:
        """For each question, the labels that could solve it, the likeliest first."""

    def label(self, solutions: Sequence[str], labels: Sequence[Approach]) -> list[str | None]:
        """None where it cannot tell."""


class LikelihoodLabeler:
    """A label's score is how much likelier its name is after a text than after none."""

    def __init__(
        self, name: str, writer: Policy, score: Callable[[Sequence[Choice]], list[list[float]]]
    ) -> None:
        self.name, self._writer, self._score = name, writer, score
        self._cache = Cache(cache_folder() / CACHE, name)

    def vocabulary(
        self, seeds: Sequence[str], known: Sequence[Approach], size: int
    ) -> list[Approach]:
        """The world's known approaches, and then those with which the model goes on with the list."""
        labels = {approach.name: approach for approach in known[:size]}
        shown = "\n".join(map(_bare, sorted(set(seeds), key=digest)[:_SHOWN_SOLUTIONS]))
        asked = f"Here are some solutions.\n{shown}\nList techniques that solve such problems."
        opening = "".join(f"- {name}\n" for name in labels) + "-"
        tries = range(_TRIES_FOR_A_LABEL * (size - len(labels)))
        streams = [derive_seed("vocabulary", number) for number in tries]
        request = Request([Message(role="user", content=asked)], streams, opening, "\n")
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
        return self._ranked(questions, labels)

    def label(self, solutions: Sequence[str], labels: Sequence[Approach]) -> list[str | None]:
        return [names[0] for names in self._ranked(list(map(_bare, solutions)), labels)]

    def _ranked(self, texts: Sequence[str], labels: Sequence[Approach]) -> list[list[str]]:
        listed = "\n\n".join(f"{a.example or a.definition}\nApproach: {a.name}" for a in labels)
        asked = [Message(role="user", content="Name the approach that each solution takes.")]
        options = [f" {approach.name}\n" for approach in labels]
        openings = [f"{listed}\n\n{text}\nApproach:" for text in ("N/A", *texts)]
        known = self._cache.get(openings)
        missing = [opening for opening in dict.fromkeys(openings) if opening not in known]
        scores = self._score([Choice(asked, opening, options) for opening in missing])
        new = {key: json.dumps(value).encode() for key, value in zip(missing, scores, strict=True)}
        self._cache.put(new)
        known |= new
        prior, *rest = (json.loads(known[opening]) for opening in openings)
        gains = ([own - usual for own, usual in zip(row, prior, strict=True)] for row in rest)
        names = [approach.name for approach in labels]
        return [[n for _, n in sorted(zip(row, names, strict=True), reverse=True)] for row in gains]


def _bare(solution: str) -> str:
    return re.sub(r"```\w*", "", solution).strip()
