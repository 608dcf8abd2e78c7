"""Read what a row tells besides its text and its outcome: rewards, lengths and how it ended."""

from collections.abc import Mapping, Sequence
from typing import Any

from winnow.logs.read import cells, columns
from winnow.logs.read.columns import Fields
from winnow.logs.read.formats import Format
from winnow.logs.read.reward_columns import reward_columns

_NAMES = {
    "advantage": "advantage advantages",
    "finish_reason": "finish_reason stop_reason done_reason",
    "cut_off": "truncated is_truncated was_truncated cut_off clipped",
    "reply_tokens": "response_token_length completion_tokens output_tokens response_tokens "
    "num_completion_tokens num_output_tokens num_response_tokens generated_tokens completion_ids "
    "response_ids output_ids response_length completion_length response_len completion_len "
    "output_length num_tokens n_tokens token_count",
    "prompt_tokens": "prompt_tokens input_tokens num_prompt_tokens prompt_token_length prompt_ids",
    "group_id": "group_id group group_index group_idx",
}
_AT_THE_LIMIT = {"length", "max_tokens", "max_output_tokens", "max_length", "max_new_tokens"}
_AT_THE_LIMIT |= {"model_length", "truncated"}


class Details:
    """Finds the columns once, in a file's first rows. A cell that makes no sense is unknown."""

    def __init__(self, sample: Sequence[Fields], known: Format, roles: Mapping[str, str]) -> None:
        present = columns.nested_headings(sample) | columns.headings(sample)
        self._columns = {
            detail: name
            for detail, usual in _NAMES.items()
            if (name := next((present[n] for n in usual.split() if n in present), None))
        }
        if cells.plain_name(roles.get("task", "")) == "uid":  # verl's name for a group
            self._columns.setdefault("group_id", roles["task"])
        self._text = roles.get("text", "")
        if self._counts_characters(sample):
            del self._columns["reply_tokens"]
        self._rewards = reward_columns(sample, known)

    def of(self, fields: Fields) -> dict[str, Any]:
        """Return the fields of an `Episode` that a row fills."""
        total, names = self._rewards
        parts = {
            part: value
            for part, name in names.items()
            if (value := cells.try_number(columns.get(fields, name))) is not None
        }
        found: dict[str, Any] = {"reward_parts": parts}
        if total:
            found["reward"] = cells.try_number(columns.get(fields, total))
        elif parts and all(_is_blank(fields, names[part]) for part in names.keys() - parts):
            found["reward"] = sum(parts.values())
        reason = _finish_reason(fields.get(self._text))
        for detail, name in self._columns.items():
            if _is_blank(fields, name):
                continue
            value = columns.get(fields, name)
            if detail == "finish_reason":
                reason = value
            elif detail == "group_id":
                found[detail] = cells.label(value)
            elif detail.endswith("tokens"):
                found[detail] = len(value) if isinstance(value, list) else cells.try_count(value)
            elif (number := cells.try_number(value)) is not None:
                found[detail] = bool(number) if detail == "cut_off" else number
        if reason and not found.get("cut_off"):
            found["cut_off"] = str(reason).strip().lower() in _AT_THE_LIMIT
        return found

    def _counts_characters(self, sample: Sequence[Fields]) -> bool:
        """Say whether a column such as `response_length` counts characters, and not tokens."""
        name = self._columns.get("reply_tokens", "")
        return "len" in name and all(
            cells.try_number(columns.get(row, name)) == len(str(row.get(self._text)))
            for row in sample
        )


def _is_blank(fields: Fields, name: str) -> bool:
    return (value := columns.get(fields, name)) is columns.MISSING or cells.is_empty(value)


def _finish_reason(reply: Any) -> Any:
    """Return the finish reason that an API's whole answer, or the last message, carries."""
    if isinstance(reply, str):
        return None
    if isinstance(reply, Mapping) and "choices" in reply:
        reply = reply["choices"]
    last = reply[-1] if isinstance(reply, list) and reply else reply
    if not isinstance(last, Mapping):
        return None
    by_status = {"incomplete": "length", "completed": "stop"}.get(str(last.get("status")))
    return last.get("finish_reason") or last.get("stop_reason") or by_status
