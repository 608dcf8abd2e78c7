"""Rehearsal rows: the base model's own answers to general prompts, which anchor it."""

from collections.abc import Sequence
from importlib.resources import files
from itertools import cycle, islice
from random import Random

from winnow.policy import Policy, Request
from winnow.records import Message, TrainingRow
from winnow.seeds import derive_seed

_SYSTEM = Message(role="system", content="You answer in one short sentence.")


def rehearsal_prompts() -> list[str]:
    text = files("winnow.retention").joinpath("rehearsal.txt").read_text(encoding="utf-8")
    return text.splitlines()


def rehearse(policy: Policy, prompts: int, answers: int, seed: int) -> list[TrainingRow]:
    """An answer that was cut off is kept as it is, with no end-of-turn token."""
    requests = [
        Request(
            [_SYSTEM, Message(role="user", content=prompt)],
            [derive_seed(seed, "rehearsal", index, answer) for answer in range(answers)],
        )
        for index, prompt in enumerate(rehearsal_prompts()[:prompts])
    ]
    return [
        TrainingRow(
            messages=[*requests[index].messages, Message(role="assistant", content=reply.text)],
            tokens=reply.tokens,
            source=f"rehearsal-{index}",
            reason="rehearsal",
        )
        for index, replies in enumerate(policy.sample(requests))
        for reply in replies
    ]


def with_rehearsal(
    rows: Sequence[TrainingRow], pool: Sequence[TrainingRow], share: float, seed: int
) -> list[TrainingRow]:
    """Add rows until they are `share` of the whole. A pool that is too small is repeated.

    They are taken a prompt at a time, since answers to one prompt are cheap to pack.
    """
    sources = sorted({row.source for row in pool})
    Random(seed).shuffle(sources)
    places = {source: place for place, source in enumerate(sources)}
    ordered = sorted(pool, key=lambda row: places[row.source])
    return [*rows, *islice(cycle(ordered), round(len(rows) * share / (1 - share)))]
