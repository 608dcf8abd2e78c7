"""Turn text that was logged with its chat template applied back into messages."""

import re
from typing import NamedTuple

from winnow.logs.read.chat import END_TOKEN, Chat

_ROLE = "(system|developer|user|assistant|model|tool|ipython)"
_ROLES = {"developer": "system", "model": "assistant", "ipython": "tool", "[inst]": "user"}
_ROLES |= {"[/inst]": "assistant", "[system_prompt]": "system"}
_BEGIN = re.compile(
    r"\s*(?:<s>|<bos>|<\|begin_of_text\|>|<\|endoftext\|>|<\|im_end\|>|<pad>"
    r"|\[gMASK\]<sop>)*"
)
_DEEPSEEK_BEGIN = "<\uff5cbegin\u2581of\u2581sentence\uff5c>"
_ENDS = (
    *("<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|endoftext|>", "<|end|>"),
    *("<end_of_turn>", "<turn|>", "<eos>", "<pad>", "</s>", "<s>", "[/SYSTEM_PROMPT]"),
    *("<|eot|>", "<|return|>"),
    "<\uff5cend\u2581of\u2581sentence\uff5c>",
)
# What Llama, Gemma, gpt-oss and Mistral add to the system message.
_ADDED = re.compile(
    r"\ACutting Knowledge Date: .*\nToday Date: .*\d{4}\n*|\A<\|think\|>\n?"
    r"|\AYou are ChatGPT(?s:.*)# Valid channels: .*\Z|\A# Instructions\n\n(?=(?s:.*)\n\n\Z)"
    r"|(?:\[/SYSTEM_PROMPT\])?\[MODEL_SETTINGS\].*\[/MODEL_SETTINGS\]\Z"
)
_WITHIN_THE_FIRST_TURN = re.compile(r"<<SYS>>\n(.*?)\n<</SYS>>\n\n", re.DOTALL)  # in Llama 2
_AT_THE_END = re.compile(rf"(?:(?:{END_TOKEN})\s*)++(?:<pad>)*+\Z")
_NO_THOUGHTS = re.compile(r"\A(?:<think>\s*</think>|<\|channel>thought\s*<channel\|>)\s*")
_ANALYSIS, _FINAL = "<|channel|>analysis<|message|>", "<|channel|>final<|message|>"


class _Template(NamedTuple):
    header: re.Pattern[str]  # what opens a turn. Its one group is the role
    has_tokens: bool = True  # it has none if the text was decoded without special tokens


_TEMPLATES = [
    _Template(re.compile(rf"<\|im_start\|>{_ROLE}(?:\n|<\|im_sep\|>|\Z)")),
    _Template(re.compile(rf"<\|start_header_id\|>{_ROLE}<\|end_header_id\|>\n{{0,2}}")),
    _Template(re.compile(rf"<\|header_start\|>{_ROLE}<\|header_end\|>\n{{0,2}}")),
    _Template(re.compile(rf"<\|start_of_role\|>{_ROLE}<\|end_of_role\|>")),
    _Template(re.compile(rf"<\|im_(?:system|user|assistant)\|>{_ROLE}<\|im_middle\|>")),
    _Template(re.compile(rf"<\|start\|>{_ROLE}(?:<\|message\|>|\Z|(?=<\|channel\|>))")),
    _Template(re.compile(rf"<start_of_turn>{_ROLE}(?:\n|\Z)")),
    _Template(re.compile(rf"<\|turn>{_ROLE}(?:\n|\Z)")),
    _Template(re.compile(rf"<\|{_ROLE}\|>\n?")),
    _Template(re.compile("<\uff5c(System|User|Assistant)\uff5c>")),
    _Template(re.compile(r" ?(\[/?INST\]|\[SYSTEM_PROMPT\]) ?")),
    # Llama 3 trims each turn, so that the next role follows its last character.
    _Template(re.compile(r"(?:\A|(?<=\S)|(?<=\d{4}\n\n))(system|user|assistant)\n\n"), False),
    _Template(re.compile(r"(?:\A|\n)(system|user|assistant)(?:\n|\Z)"), False),
    _Template(re.compile(r"(?:\A|\n)(user|model)(?:\n|\Z)"), False),
]


def without_template(chat: Chat) -> Chat:
    """Undo the template of a prompt and its reply, or of a whole conversation in one text."""
    chat = _undone(chat)
    if chat and chat[-1]["role"] == "assistant":  # the next template ends the reply again
        chat[-1] = chat[-1] | {"content": _AT_THE_END.sub("", chat[-1]["content"])}
    return chat


def _undone(chat: Chat) -> Chat:
    roles = [message["role"] for message in chat]
    if roles[:3] == ["system", "user", "assistant"]:
        rest = _undone(chat[1:])
        return rest if rest[0]["role"] == "system" else [chat[0], *rest]
    if roles != ["assistant"] and roles[:2] != ["user", "assistant"]:
        return chat
    for template in _TEMPLATES:
        turns = _turns(chat[0]["content"], template)
        if len(chat) == 1 and template.has_tokens and len(turns) > 1:
            return _finished(turns)
        if len(chat) > 1 and turns and (template.has_tokens or _awaits_reply(turns)):
            begun = turns.pop()["content"] if turns[-1]["role"] == "assistant" else ""
            said = chat[1]["content"].removeprefix(chat[0]["content"])  # which it may repeat
            if template.has_tokens and (header := template.header.match(said)):
                said = said[header.end() :]
            text = _NO_THOUGHTS.sub("", begun) + said
            reply, *later = template.header.split(text) if template.has_tokens else [text]
            turns += [chat[1] | {"content": reply}, *_paired(later)]
            return _finished(turns) + chat[2:]
    return chat


def _turns(text: str, template: _Template) -> Chat:
    """Split a text into turns, or return none if it does not open as the template does."""
    before, *rest = template.header.split(text)
    if rest and before.startswith(_DEEPSEEK_BEGIN):  # its system message has no header
        return _paired(["system", before.removeprefix(_DEEPSEEK_BEGIN), *rest])
    return _paired(rest) if _BEGIN.fullmatch(before) else []


def _paired(pieces: list[str]) -> Chat:
    pairs = zip(map(str.lower, pieces[::2]), pieces[1::2], strict=True)
    return [{"role": _ROLES.get(role, role), "content": content} for role, content in pairs]


def _awaits_reply(turns: Chat) -> bool:
    return [turn["role"] for turn in turns[-2:]] == ["user", "assistant"]


def _finished(turns: Chat) -> Chat:
    """Take off what a template adds to a turn, as the next template will add it again."""
    if system := _WITHIN_THE_FIRST_TURN.match(turns[0]["content"]):
        first = turns[0] | {"content": turns[0]["content"][system.end() :]}
        turns = [{"role": "system", "content": system[1]}, first, *turns[1:]]
    for turn in turns:
        text = turn["content"]
        while end := next((end for end in _ENDS if text.rstrip().endswith(end)), None):
            text = text.rstrip().removesuffix(end)
        turn["content"] = _ADDED.sub("", text) if turn["role"] == "system" else text
    return _without_channels([it for it in turns if it["content"] or it["role"] != "system"])


def _without_channels(turns: Chat) -> Chat:
    """Join the harmony format's analysis and final turns, as one reply with its reasoning."""
    joined: Chat = []
    for turn in turns:
        if turn["content"].startswith(_FINAL):
            turn["content"] = turn["content"].removeprefix(_FINAL)
            if joined and joined[-1]["content"].startswith(_ANALYSIS):
                turn["reasoning_content"] = joined.pop()["content"].removeprefix(_ANALYSIS)
        joined.append(turn)
    return joined
