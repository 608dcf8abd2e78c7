"""The chat template's arguments, and templates that open the model's thoughts."""

from importlib.metadata import distribution
from pathlib import Path

import pytest
import torch
from small_world import small_model
from stub_server import completion, stub
from tiny import tiny_model

from winnow.config.layers import read_study
from winnow.config.settings import ModelSettings, SamplingSettings, ServerSettings
from winnow.errors import WinnowError
from winnow.model.chat import prompt_text, reply_text
from winnow.model.loading import load_tokenizer
from winnow.model.policy import SampleRequest
from winnow.model.sampling.local import LocalPolicy
from winnow.model.serving.client import ServerPolicy
from winnow.records import Message
from winnow.util.openai_client import Endpoint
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


@pytest.fixture(scope="module")
def like_qwen(tmp_path_factory):
    """TRL's copy of Qwen3.5's template, as the preset uses it, with a base model's end token."""
    folder = small_model(tmp_path_factory.mktemp("model"))
    template = distribution("trl").locate_file("trl/chat_templates/qwen3_5_think.jinja")
    (folder / "chat_template.jinja").write_text(template.read_text())
    preset = read_study([Path("paper_elite_replay")]).study.model
    tokenizer = load_tokenizer(preset.model_copy(update={"name": str(folder)}))
    tokenizer.add_tokens(["<|im_end|>"], special_tokens=True)
    return tokenizer


@pytest.mark.parametrize("prefill", ["", "```sql\n"])
def test_the_papers_preset_answers_outside_of_qwens_thoughts(like_qwen, prefill):
    assert prompt_text(like_qwen, ASKED, prefill).endswith(f"<think>\n\n</think>\n\n{prefill}")


def test_a_base_model_stops_at_the_end_of_its_turn(like_qwen):
    end_of_turn = like_qwen.convert_tokens_to_ids("<|im_end|>")
    model = tiny_model(vocab_size=len(like_qwen))
    favour = 50 * torch.eye(len(like_qwen))[end_of_turn]
    model.lm_head.register_forward_hook(lambda _, __, logits: logits + favour)

    def like_vllm(_, body, __):
        reason = "stop" if end_of_turn in body["stop_token_ids"] else "length"
        return completion("", reason, token_ids=[end_of_turn])

    server, sampling = ServerSettings(kind="vllm"), SamplingSettings()
    with stub(like_vllm) as url:
        for policy in (
            LocalPolicy(model, like_qwen, sampling, None),
            ServerPolicy(Endpoint(url, server), "m", like_qwen, (server, sampling), None),
        ):
            ((reply,),) = policy.sample([SampleRequest(ASKED, [0], "a")])
            assert (reply.text, reply.finished, reply.tokens.reply) == ("a", True, [end_of_turn])
