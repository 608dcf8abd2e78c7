"""The rows of `winnow retain`, rendered with the chat templates that TRL ships."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest
from transformers.utils.chat_template_utils import render_jinja_template

import winnow

pytestmark = pytest.mark.filterwarnings("ignore:The rows hold only text")
CASES = Path(__file__).with_name("cases")
TEMPLATES = ["qwen2_5", "qwen3", "llama3_1", "llama3_2", "smollm2"]
GEMMA = {"bos_token": "<bos>", "eos_token": "<eos>"}
PHI = {"bos_token": "<s>", "eos_token": "<|endoftext|>"}
MISTRAL = {"bos_token": "<s>", "eos_token": "</s>"}
DEEPSEEK = {
    "bos_token": "<\uff5cbegin\u2581of\u2581sentence\uff5c>",
    "eos_token": "<\uff5cend\u2581of\u2581sentence\uff5c>",
}
OTHER_TEMPLATES = {
    **dict.fromkeys(("gemma", "gemma3", "gemma4", "gemma4_v9"), GEMMA),
    **dict.fromkeys(("phi3", "phi3_5", "phi4", "phi4_mini"), PHI),
    **dict.fromkeys(
        ("deepseekv3", "deepseekv3_v4", "deepseekv3_v6", "deepseek_r1_distill"), DEEPSEEK
    ),
    **dict.fromkeys(("mistral", "mistral_v2", "mistral_v3", "mistral_medium_3_5"), MISTRAL),
}
ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Double 3."}]
SIX = {"role": "assistant", "content": "It is 6."}


def render(messages, name, **options):
    file = Path(find_spec("trl").origin).parent / "chat_templates" / f"{name}.jinja"
    rendered, _ = render_jinja_template(
        [messages],
        chat_template=file.read_text("utf-8"),
        **{"bos_token": "", "eos_token": "", **options},
    )
    return rendered[0]


def messages_of(source):
    return winnow.retain(source, "all")[0]["messages"]


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize(
    ("log", "reply", "arguments"),
    [
        ("content-parts/openai.jsonl", "It is 6.", None),
        ("content-parts/inspect.json", "It is 6.", None),
        ("content-parts/responses.jsonl", "It is 6.", None),
        ("content-parts/anthropic.jsonl", "It is 6.", '{"a": 3, "b": 2}'),
        ("string-arguments/chat.jsonl", "42", '{"a": 6, "b": 7}'),
        ("string-arguments/responses.jsonl", "42", '{"a": 6, "b": 7}'),
        ("trl-json-parquet/tool_call", "42", '{"a": 6, "b": 7}'),
        ("trl-json-parquet/reasoning", "42", None),
        ("trl-json-parquet/parts", "42", None),
        ("trl-json-parquet/control", "42", None),
    ],
)
def test_each_shape_of_log_renders_its_reply_and_its_calls(log, reply, arguments, template):
    messages = messages_of(CASES / log)
    roles = [message["role"] for message in messages if message["role"] != "system"]
    assert roles == ["user", *["assistant", "tool"] * bool(arguments), "assistant"]
    assert messages[-1]["content"] == reply
    text = render(messages, template)
    assert f"\n{reply}<|" in text
    assert not re.search(r"""\\"|['"]type['"]: ?['"]text""", text)
    assert not arguments or template == "smollm2" or arguments in text  # it has no tools


@pytest.mark.parametrize(
    ("log", "thought"),
    [
        ("content-parts/inspect.json", "Add it to itself."),
        ("trl-json-parquet/reasoning", "Six sevens."),
    ],
)
def test_reasoning_reaches_the_template(log, thought):
    assert f"<think>\n{thought}\n</think>" in render(messages_of(CASES / log), "qwen3")


def test_the_items_of_one_response_are_one_message():
    call = {"type": "function_call", "name": "mul", "arguments": ""}
    thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]}
    _, reply = messages_of([{"success": 1, "messages": [ASKED[1], thought, call, call]}])
    calls = [{"type": "function", "function": {"name": "mul", "arguments": {}}}] * 2
    assert reply == SIX | {"content": "", "reasoning_content": "Hm.", "tool_calls": calls}


def test_a_table_keeps_leading_spaces():
    rows = winnow.retain(CASES / "csv-indent/indent.csv", "all")
    replies = [row["messages"][-1]["content"] for row in rows]
    assert replies == ["    return a + b", "    return sum((a, b))", "    return -a"]


def test_so_does_one_with_a_space_after_each_comma(tmp_path):
    (log := tmp_path / "a.csv").write_text('prompt, completion, success\n"a,  b",   pass, 1\n')
    assert [message["content"] for message in messages_of(log)] == ["a,  b", "  pass"]


@pytest.mark.parametrize("has_tokens", [True, False])
@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("asked", [ASKED, ASKED[1:], [*ASKED, SIX, ASKED[1]]])
def test_a_prompt_is_not_wrapped_twice(template, has_tokens, asked):
    prompt = render(asked, template, add_generation_prompt=True, enable_thinking=False)
    prompt = prompt if has_tokens else re.sub(r"<\|\w+\|>", "", prompt)
    messages = messages_of([{"input": prompt, "output": "It is 6.", "score": 1}])
    assert render(messages, template) == render([*asked, SIX], template)


@pytest.mark.parametrize("template", OTHER_TEMPLATES)
@pytest.mark.parametrize("asked", [ASKED, ASKED[1:], [*ASKED, SIX, ASKED[1]]])
def test_the_templates_of_other_families_are_undone(template, asked):
    tokens = OTHER_TEMPLATES[template]
    asked = [m for m in asked if m["role"] != "system" or template not in ("gemma", "mistral_v3")]
    prompt = render(asked, template, add_generation_prompt=True, **tokens)
    reply = "It is 6." + tokens["eos_token"]
    thought = "Hm.</think>" * prompt.rstrip().endswith("<think>")
    messages = messages_of([{"input": prompt, "output": thought + reply, "score": 1}])
    assert render(messages[:-1], template, add_generation_prompt=True, **tokens) == prompt
    assert messages[-1]["content"].endswith("It is 6.")
    assert not re.search(r"<[|\uff5cs]|INST\]", "".join(message["content"] for message in messages))


CHATML = "<|im_start|>user\nDouble 3.<|im_end|>\n", "<|im_start|>assistant\n"


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("".join(CHATML), "".join(CHATML) + "It is 6.<|im_end|>"),
        (CHATML[0], CHATML[1] + "It is 6."),
        ([ASKED[0], {"role": "user", "content": "".join(CHATML)}], "It is 6."),
        ("Double 3.", "It is 6.<|im_end|>\n<|endoftext|>"),
    ],
)
def test_no_part_of_a_template_stays_in_a_reply(prompt, reply):
    messages = messages_of([{"prompt": prompt, "completion": reply, "success": 1}])
    assert [it for it in messages if it != ASKED[0]] == [ASKED[1], SIX]


def test_a_prompt_that_only_speaks_of_roles_stays_whole():
    for prompt in ("What does <|im_start|>user\n mean?", "user\nname and assistant"):
        row = {"prompt": prompt, "completion": "A", "success": 1}
        assert messages_of([row])[0]["content"] == prompt


@pytest.mark.parametrize(
    "reply", [None, "", " \n", [], [SIX | {"content": None}], [SIX | {"content": []}]]
)
def test_an_episode_with_no_reply_is_not_written(reply):
    row = {"prompt": [*ASKED, SIX, ASKED[1]], "success": 1}
    rows = winnow.retain([row | {"completion": "A"}, row | {"completion": reply}], "all")
    assert [row["origin"] for row in rows] == ["episodes[0]"]


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("[gMASK]<sop><|user|>\nHi<|assistant|>", "4"),
        ("<|header_start|>user<|header_end|>\n\nHi<|eot|>", "4<|eot|>"),
        ("<|start_of_role|>user<|end_of_role|>Hi<|end_of_text|>\n", "4"),
        ("<|im_user|>user<|im_middle|>Hi<|im_end|><|im_assistant|>assistant<|im_middle|>", "4"),
        (
            "<|start|>user<|message|>Hi<|end|><|start|>assistant",
            "<|channel|>analysis<|message|>Hm<|end|>"
            "<|start|>assistant<|channel|>final<|message|>4<|return|>",
        ),
    ],
)
def test_the_templates_of_glm_llama_4_granite_kimi_and_gpt_oss_are_undone(prompt, reply):
    (row,) = winnow.retain([{"prompt": prompt, "completion": reply, "success": 1}], "all")
    assert [(it["role"], it["content"]) for it in row["messages"]] == [
        ("user", "Hi"),
        ("assistant", "4"),
    ]


def test_thoughts_or_an_end_token_alone_are_no_reply():
    replies = ["<think>4</think>\n", "<think>4", "[THINK]4[/THINK]", "4</think><|im_end|>", "4"]
    replies += ["<|im_end|>", DEEPSEEK["eos_token"]]
    rows = [{"prompt": "p", "completion": reply, "success": 1} for reply in replies]
    assert len(winnow.retain(rows, "all")) == 1


@pytest.mark.parametrize(
    ("key", "thought", "call", "result"),
    [
        (
            "parts",
            {"text": "Hm.", "thought": True},
            {"functionCall": {"id": "1", "name": "f", "args": {"a": 1}}},
            {"functionResponse": {"id": "1", "name": "f", "response": {"b": 2}}},
        ),
        (
            "content",
            {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "x"}}},
            {"toolUse": {"toolUseId": "1", "name": "f", "input": {"a": 1}}},
            {"toolResult": {"toolUseId": "1", "content": [{"json": {"b": 2}}]}},
        ),
    ],
    ids=["Gemini", "Bedrock"],
)
def test_parts_with_no_type_become_reasoning_and_tool_calls(key, thought, call, result):
    turns = zip(
        ["user", "assistant"] * 2, ([{"text": "Q"}], [thought, call], [result], ["A"]), strict=True
    )
    messages = [{"role": role, key: parts} for role, parts in turns]
    (row,) = winnow.retain([{"messages": messages, "success": True}], "all")
    _, reply, answer, _ = row["messages"]
    assert (reply["content"], reply["reasoning_content"]) == ("", "Hm.")
    assert reply["tool_calls"][0]["function"] == {"name": "f", "arguments": {"a": 1}}
    assert answer == {"role": "tool", "content": '{"b": 2}', "tool_call_id": "1"}


def test_the_system_message_is_taken_out_of_llama_2s_first_turn():
    prompt = "<s>[INST] <<SYS>>\nS\n<</SYS>>\n\nQ [/INST]"
    (row,) = winnow.retain([{"prompt": prompt, "completion": "A", "success": True}], "all")
    assert [message["content"] for message in row["messages"]] == ["S", "Q", "A"]
