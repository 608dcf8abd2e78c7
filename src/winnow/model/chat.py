"""Turn a conversation into text and token ids, by the model's own chat template."""

from collections.abc import Sequence
from typing import Any

from winnow.records import Message


def prompt_text(tokenizer: Any, messages: Sequence[Message], prefill: str = "") -> str:
    chat = [message.model_dump() for message in messages]
    text: str = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    return text + prefill


def token_ids(tokenizer: Any, text: str) -> list[int]:
    return list(tokenizer.encode(text, add_special_tokens=False, verbose=False))
