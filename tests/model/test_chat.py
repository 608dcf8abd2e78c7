"""The chat template's arguments, and templates that open the model's thoughts."""

import pytest
from small_world import small_model

from winnow.config.settings import ModelSettings
from winnow.errors import WinnowError
from winnow.model.chat import prompt_text, reply_text
from winnow.model.loading import load_tokenizer
from winnow.records import Message
from winnow.util.thoughts import after_thoughts

ASKED = [Message(role="user", content="a")]
TEMPLATE = "{{ messages[0].content }}{% if enable_thinking is not false %}<think>{% endif %}"


@pytest.fixture(scope="module")
def tokenizer_with(tmp_path_factory):
    folder = small_model(tmp_path_factory.mktemp("model"))
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    return lambda **template: load_tokenizer(ModelSettings(name=str(folder), template=template))


def test_the_arguments_reach_the_template_and_a_misspelt_one_is_refused(tokenizer_with):
    assert prompt_text(tokenizer_with(), ASKED) == "a<think>"
    assert prompt_text(tokenizer_with(enable_thinking=False), ASKED) == "a"
    with pytest.raises(WinnowError, match="does not use `enable_thinkng`"):
        tokenizer_with(enable_thinkng=False)


def test_a_prefill_follows_the_thoughts_that_the_template_opened(tokenizer_with):
    assert prompt_text(tokenizer_with(), ASKED, "Run `") == "a<think>\n</think>\n\nRun `"


def test_a_reply_that_never_ends_the_templates_thoughts_has_no_answer(tokenizer_with):
    tokenizer = tokenizer_with()
    tokenizer.add_tokens(["<think>"])
    prompt = tokenizer.encode(prompt_text(tokenizer, ASKED))
    replies = [reply_text(tokenizer, prompt, "", it) for it in ("It is 9", "9</think>12")]
    assert list(map(after_thoughts, replies)) == ["", "12"]
