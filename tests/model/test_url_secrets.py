"""A token in the path of an endpoint's URL reaches no message, log line or stored text."""

import json
import logging
import traceback
from urllib.parse import quote, unquote

import pytest
from small_world import small_model
from stub_server import completion, stub

from winnow.config.settings import LabelerSettings, ModelSettings, SamplingSettings, ServerSettings
from winnow.errors import WinnowError
from winnow.model.loading import load_tokenizer
from winnow.model.policy import SampleRequest
from winnow.model.serving.client import ServerPolicy
from winnow.model.serving.launch import served
from winnow.records import Message
from winnow.rl.labeler import Solution
from winnow.rl.open_labeler import open_labeler
from winnow.util.openai_client import Endpoint, EndpointError

TOKEN = "tok-5ecret0123"
BASE = f"/{TOKEN}/v1"
QUOTING = {
    "hangs up": lambda _: None,
    "quotes the path": lambda base: (404, f"Cannot POST {base}/completions"),
    "quotes the token": lambda base: (401, f"{base.split('/')[1]} has expired"),
    "escapes slashes": lambda base: (500, base.replace("/", "\\/")),
    "encodes it": lambda base: (302, f"/login?next={quote(unquote(base), safe='')}"),
    "decodes it": lambda base: (400, unquote(base)),
    "quotes it where the message is cut": lambda base: (400, "x" * 292 + base),
    "is no API": lambda base: (200, f"<html>{base}</html>"),
}


def said_by(caught):
    return "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("token", [TOKEN, "5ecret", "a%2B5ecret="])
@pytest.mark.parametrize("server", QUOTING)
def test_an_error_and_the_log_show_only_the_origin(server, token, caplog):
    caplog.set_level(logging.DEBUG)
    base = f"/{token}/v1"
    with stub(lambda *_: QUOTING[server](base), base) as url:
        endpoint = Endpoint(url, ServerSettings(retries=1))
        with pytest.raises(EndpointError) as caught:
            endpoint.choice("completions", {}, dict)
    assert str(caught.value).startswith(f"{url.removesuffix(base)} ")
    assert "[path]" in caplog.text
    assert "5ec" not in said_by(caught) + caplog.text


def test_so_does_an_address_that_cannot_be_parsed():
    with pytest.raises(EndpointError, match="gave no answer") as caught:
        Endpoint(f"http://127.0.0.1:port{BASE}", ServerSettings()).post("completions", {})
    assert TOKEN not in said_by(caught)


def test_so_does_a_server_with_other_weights(tmp_path):
    model = ModelSettings(name=str(small_model(tmp_path)), device="cpu", dtype="float32")
    with (
        stub(lambda *_: completion("?"), BASE) as url,
        pytest.raises(WinnowError, match=r"127\.0\.0\.1:\d+ does not serve") as caught,
        served(model, None, ServerSettings(kind="other", url=url), SamplingSettings()),
    ):
        pass
    assert TOKEN not in said_by(caught)


def test_a_reply_that_quotes_the_path_is_stored_without_it_and_keeps_ordinary_words():
    tokenizer, base = load_tokenizer(ModelSettings()), f"/inference{BASE}"
    text = f"inference at {base} or /v1 with {TOKEN}"
    with stub(lambda *_: completion(text, token_ids=tokenizer.encode(text)), base) as url:
        server = ServerSettings(kind="vllm", url=url)
        policy = ServerPolicy(
            Endpoint(url, server), "m", tokenizer, (server, SamplingSettings()), None
        )
        ((reply,),) = policy.sample([SampleRequest([Message(role="user", content="Hello")], [1])])
    assert reply.text == "inference at [path] or /v1 with [path]"
    assert tokenizer.decode(reply.tokens.reply[:-1]) == reply.text


def test_a_labeler_stores_no_token_in_its_name_its_labels_or_its_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WINNOW_CACHE", str(tmp_path))
    listed = [{"name": TOKEN, "definition": BASE}, {"name": "join"}]
    answer = {"message": {"content": json.dumps({"approaches": listed})}}
    with (
        stub(lambda *_: answer, BASE) as url,
        open_labeler(LabelerSettings(name="big", url=url), None, None) as labeler,
    ):
        labels = labeler.vocabulary([Solution("One?", "SELECT 1")], [], 24)
    assert (labeler.name, [label.name for label in labels]) == ("big", ["[path]", "join"])
    (cache,) = tmp_path.iterdir()
    assert TOKEN not in repr(labels) + cache.read_text(errors="replace")
