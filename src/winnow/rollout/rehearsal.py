"""Rehearsal rows: answers to general prompts, which anchor the model."""

from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from winnow.model.chat import prompt_text, token_ids
from winnow.model.policy import Policy, SampleRequest
from winnow.records import Message, Tokens, TrainingRow
from winnow.util.datasets import Answered
from winnow.util.seeds import derive_seed

_SYSTEM = Message(role="system", content="You answer in one short sentence.")


def rehearsal_prompts() -> list[str]:
    text = files("winnow.rollout").joinpath("rehearsal.txt").read_text(encoding="utf-8")
    return text.splitlines()


def rehearse(policy: Policy, prompts: int, answers: int, seed: int) -> list[TrainingRow]:
    """Have the policy answer general prompts. A cut-off answer is kept, with no end token."""
    requests = [
        SampleRequest(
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


def answers_as_rows(
    answered: Iterable[Answered], tokenizer: Any, count: int, most_tokens: int
) -> list[TrainingRow]:
    """Turn the first `count` answers that fit into rows. A longer one is skipped, never cut."""
    rows: list[TrainingRow] = []
    for source, question, answer in answered:
        asked, reply = Message(role="user", content=question), token_ids(tokenizer, answer)
        prompt = token_ids(tokenizer, prompt_text(tokenizer, [asked]))
        if len(prompt) + len(reply) <= most_tokens:
            messages = [asked, Message(role="assistant", content=answer)]
            tokens = Tokens(prompt=prompt, reply=[*reply, tokenizer.eos_token_id])
            rows.append(
                TrainingRow(messages=messages, tokens=tokens, source=source, reason="rehearsal")
            )
        if len(rows) == count:
            break
    return rows
