"""Turn a conversation into text and token ids, by the model's own chat template."""

from collections.abc import Callable, Sequence
from typing import Any

from winnow.records import Message
from winnow.util.thoughts import has_stopped, tags_left_open


def prompt_text(
    tokenizer: Any, messages: Sequence[Message], prefill: str = "", **arguments: Any
) -> str:
    """Apply the template. A prefill opens the answer, so it ends any thoughts that were opened."""
    chat = [message.model_dump() for message in messages]
    text: str = tokenizer.apply_chat_template(
        chat, add_generation_prompt=True, tokenize=False, **arguments
    )
    if prefill and (tags := tags_left_open(text)):
        text += f"\n{tags[1]}\n\n"
    return text + prefill


def reply_text(tokenizer: Any, prompt: Sequence[int], prefill: str, sampled: str) -> str:
    """Join a reply's parts. One that never ends the template's thoughts gets their opening tag."""
    tags = None if prefill else tags_left_open(tokenizer.decode(prompt[-12:]))
    return (tags[0] if tags and tags[1] not in sampled else prefill) + sampled


def stop_condition(
    tokenizer: Any, prompt: Sequence[int], prefill: str, stop: str | None
) -> Callable[[Sequence[int]], bool]:
    """Return a test of whether sampled tokens hold `stop`, which does not count within thoughts."""
    if not stop:
        return lambda _: False
    opening = reply_text(tokenizer, prompt, prefill, "")
    return lambda ids: has_stopped(opening, tokenizer.decode(ids), stop)


def token_ids(tokenizer: Any, text: str) -> list[int]:
    return list(tokenizer.encode(text, add_special_tokens=False, verbose=False))


def end_ids(tokenizer: Any, configured: int | Sequence[int] | None = None) -> list[int]:
    """List the tokens that end a reply, with the tokenizer's own end token first.

    `configured` are those of the model's generation config. A base model's often leave out the
    special token with which its chat template ends a turn, so that one is added.
    """
    reply = "This is the reply."
    chat = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": reply}]
    after = tokenizer.apply_chat_template(chat, tokenize=False).partition(reply)[2]
    special = {number for number, token in tokenizer.added_tokens_decoder.items() if token.special}
    of_a_turn = [token for token in token_ids(tokenizer, after.strip())[:1] if token in special]
    listed = [configured] if isinstance(configured, int) else configured or []
    return list(dict.fromkeys([tokenizer.eos_token_id, *listed, *of_a_turn]))
