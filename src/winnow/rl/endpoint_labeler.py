"""A labeler at an endpoint, which answers in JSON as the paper's does."""

import json
import re
from collections.abc import Sequence
from typing import Any

from winnow.errors import WinnowError
from winnow.rl.labeler import CACHE, Solution, menu
from winnow.util.cache import Cache, cache_folder
from winnow.util.openai_client import Endpoint
from winnow.util.seeds import digest
from winnow.worlds import Approach

_MOST_SEEDS, _SURE = 1000, 0.6
_SUMMARY = """Say in one sentence which approach this solution takes, with no names or values.
Reply with JSON alone: {{"summary": "..."}}

{}"""
_VOCABULARY = """Each line below sums up a correct solution in one domain. Merge them into at most
{} distinct approaches for the whole domain, and include approaches that could solve such problems
though no line shows them. Reply with JSON alone: {{"approaches": [{{"name": "a few words",
"definition": "one sentence", "for": "what shows it", "against": "what rules it out"}}]}}

{}"""
_PLAUSIBLE = """Approaches:
{}

Which of them could solve the problem below? Do not solve it. Reply with JSON alone, the likeliest
first: {{"labels": ["name"]}}

{}"""
_LABEL = """Approaches:
{}

Which one does the solution below take? Reply with JSON alone:
{{"label": "name", "confidence": 0.0 to 1.0}}

{}"""


class EndpointLabeler:
    """Asks the model `name`. Its answers are cached under `identity`, which says what is served."""

    def __init__(self, endpoint: Endpoint, name: str, identity: str) -> None:
        self.name, self._endpoint = name, endpoint
        self._cache = Cache(cache_folder() / CACHE, identity)

    def vocabulary(
        self, seeds: Sequence[Solution], known: Sequence[Approach], size: int
    ) -> list[Approach]:
        """Have the model summarise the seeds and merge the summaries. It is not shown `known`."""
        prompts = [_SUMMARY.format(seed) for seed in sorted(set(seeds), key=digest)[:_MOST_SEEDS]]
        lines = dict.fromkeys(str(answer.get("summary", "")) for answer in self._ask(prompts, 0))
        (answer,) = self._ask([_VOCABULARY.format(size, "\n".join(lines))], 0, 4096)
        labels: dict[str, Approach] = {}
        for item in _listed(answer, "approaches"):
            if isinstance(item, dict) and (name := _name(item.get("name"))):
                cues = (f" {k.title()}: {item[k]}" for k in ("for", "against") if item.get(k))
                labels.setdefault(
                    name, Approach(name, f"{item.get('definition', '')}{''.join(cues)}")
                )
        if len(labels) < 2:
            raise WinnowError(
                f"The labeler {self.name} did not list approaches in JSON. Name a stronger model, "
                "or leave out labeler.url to have a small one choose by likelihood."
            )
        return list(labels.values())[:size]

    def plausible(self, questions: Sequence[str], labels: Sequence[Approach]) -> list[list[str]]:
        answers = self._ask([_PLAUSIBLE.format(menu(labels), text) for text in questions], 0)
        names = [approach.name for approach in labels]
        chosen = (dict.fromkeys(map(_name, _listed(answer, "labels"))) for answer in answers)
        return [[name for name in own if name in names] or names for own in chosen]

    def label(self, solutions: Sequence[Solution], labels: Sequence[Approach]) -> list[str | None]:
        """Label each solution. An unsure answer gets one greedy retry, and then None."""
        prompts = [_LABEL.format(menu(labels), solution) for solution in solutions]
        names, found = {approach.name for approach in labels}, dict[str, str]()
        for temperature in (0.2, 0):
            unsure = [prompt for prompt in prompts if prompt not in found]
            for prompt, answer in zip(unsure, self._ask(unsure, temperature), strict=True):
                name, confidence = _name(answer.get("label")), answer.get("confidence")
                if name in names and isinstance(confidence, int | float) and confidence >= _SURE:
                    found[prompt] = name
        return [found.get(prompt) for prompt in prompts]

    def _ask(
        self, prompts: list[str], temperature: float, tokens: int = 256
    ) -> list[dict[str, Any]]:
        def ask(key: str) -> bytes:
            messages = [{"role": "user", "content": key.partition(" ")[2]}]
            body: dict[str, Any] = {"model": self.name, "messages": messages}
            body |= {"temperature": temperature, "max_tokens": tokens}
            said = self._endpoint.choice(
                "chat/completions", body, lambda c: c["message"]["content"]
            )
            answer = self._endpoint.without_secrets(str(said)).encode(errors="replace")
            if _object_in(answer):  # a useless answer is not cached, so a rerun asks again
                self._cache.put({key: answer})
            return answer

        keys = [f"{temperature} {prompt}" for prompt in prompts]
        known = self._cache.get(keys)
        missing = [key for key in dict.fromkeys(keys) if key not in known]
        answers, error = self._endpoint.each(ask, missing)
        if error:
            raise WinnowError(f"{error}\nMend the labeler and run again: its answers are kept.")
        known |= {key: answer or b"" for key, answer in zip(missing, answers, strict=True)}
        return [_object_in(known[key]) for key in keys]


def _object_in(answer: bytes) -> dict[str, Any]:
    """Find the JSON object in an answer, which may have a fence or the model's thoughts too."""
    text = answer.decode().rpartition("</think>")[2]
    try:
        return dict(json.JSONDecoder().raw_decode(text[text.index("{") :])[0])
    except (ValueError, RecursionError):
        return {}


def _listed(answer: dict[str, Any], key: str) -> list[Any]:
    return answer[key] if isinstance(answer.get(key), list) else []


def _name(value: object) -> str:
    return re.sub(r"[\s_]+", " ", value).strip().lower()[:60] if isinstance(value, str) else ""
