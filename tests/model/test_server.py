"""The server policy: against `transformers serve`, and stand-ins for faults and for vLLM."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch
from plain import adapted
from stub_server import completion, stub
from tiny import tiny_model

from winnow.config.settings import (
    ModelSettings,
    SamplingSettings,
    ServerSettings,
    StartedModel,
    WorldSettings,
)
from winnow.errors import WinnowError
from winnow.model.loading import load_model, load_tokenizer
from winnow.model.policy import SampleRequest, Unanswered
from winnow.model.serving.canary import CanaryPrompt, choose_canaries, enough_agree
from winnow.model.serving.client import ServerPolicy
from winnow.model.serving.launch import served, vllm_command
from winnow.model.serving.process import ServerProcess
from winnow.records import Message
from winnow.rollout.agent import Agent, attempt_groups
from winnow.rollout.episode import Round
from winnow.rollout.journal import Journal
from winnow.util.openai_client import Endpoint
from winnow.worlds import TaskWorld

HELLO = [Message(role="user", content="Hello")]
SAMPLING = SamplingSettings(max_new_tokens=6)
KEY = "sk-planted-0123456789"


@pytest.fixture(scope="module")
def tokenizer():
    return load_tokenizer(ModelSettings())


@pytest.fixture(scope="module")
def small(tokenizer, tmp_path_factory):
    """A model with random weights, and two adapters for it."""
    folder = tmp_path_factory.mktemp("small")
    tiny_model(vocab_size=len(tokenizer), max_position_embeddings=512).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    settings = ModelSettings(name=str(folder), device="cpu", dtype="float32")
    for seed, name in enumerate(("stale", "fresh")):
        model = adapted(load_model(settings))
        torch.manual_seed(seed)
        for weight in (weight for key, weight in model.named_parameters() if "lora_B" in key):
            torch.nn.init.normal_(weight, std=0.05)
        model.save_pretrained(folder.parent / name)
    return settings, folder.parent / "stale", folder.parent / "fresh"


def policy_at(url, tokenizer, **settings):
    server = ServerSettings(**{"kind": "other", "url": url} | settings)
    return ServerPolicy(Endpoint(url, server), "m", tokenizer, (server, SAMPLING), None)


@pytest.mark.slow
def test_a_real_server_samples_is_caught_with_a_stale_adapter_and_is_restarted(
    small, tokenizer, monkeypatch
):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    model, stale, fresh = small
    before, request = set(psutil.Process().children()), SampleRequest(HELLO, [1, 2, 1], "Well,")
    with served(model, stale, ServerSettings(kind="transformers", retries=0), SAMPLING) as policy:
        (replies,) = policy.sample([request])
        assert replies[0] == replies[2] != replies[1]
        assert replies[0].text == "Well," + tokenizer.decode(replies[0].tokens.reply)
        for other in (fresh, None):
            with pytest.raises(WinnowError, match="may hold a stale adapter"):
                policy.verify_served_weights(
                    choose_canaries(load_model(model), tokenizer, other)[0]
                )
        (server,) = set(psutil.Process().children()) - before
        os.killpg(server.pid, signal.SIGKILL)
        assert policy.sample([request]) == [replies]
    assert set(psutil.Process().children()) == before


def like_vllm(model, tokenizer, loads):
    """It answers greedily. `loads` says which weights an adapter's path really gives it."""
    models = {model.name: load_model(model)}

    def respond(path, body, _):
        if path == "load_lora_adapter":
            if body["lora_name"] in models:
                return 400, "The lora adapter has already been loaded."
            models[body["lora_name"]] = load_model(model, loads(Path(body["lora_path"])))
            return 200, "Success"
        ids = torch.tensor([tokenizer.encode(body["prompt"])])
        token = int(models[body["model"]](ids, logits_to_keep=1).logits.argmax())
        return completion(tokenizer.decode([token]), "length", token_ids=[token])

    return respond


def test_a_running_vllm_is_given_each_adapter_under_a_name_of_its_own(small, tokenizer):
    model, *adapters = small
    loaded = []
    with stub(like_vllm(model, tokenizer, lambda path: loaded.append(path) or path)) as url:
        for adapter in (None, *adapters, adapters[0]):
            with served(model, adapter, ServerSettings(kind="vllm", url=url), SAMPLING) as policy:
                assert (policy.adapter_hash is None) == (adapter is None)
    assert loaded == adapters


@pytest.mark.parametrize("really", ["stale", "nothing"])
def test_an_adapter_that_loads_as_another_or_does_nothing_is_caught(small, tokenizer, really):
    model, stale, fresh = small
    with (
        stub(like_vllm(model, tokenizer, lambda _: stale if really == "stale" else None)) as url,
        pytest.raises(WinnowError, match="does not serve the adapter"),
        served(model, fresh, ServerSettings(kind="vllm", url=url), SAMPLING),
    ):
        pass


def test_vllm_is_started_on_the_base_model_with_the_adapter(small, tmp_path, monkeypatch):
    (tmp_path / "vllm").write_text('#!/bin/sh\necho "$@" "key=$WINNOW_API_KEY."\n')
    (tmp_path / "vllm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("WINNOW_API_KEY", KEY)
    model, adapter, _ = small
    with (
        pytest.raises(WinnowError, match="exited") as caught,
        served(model, adapter, ServerSettings(kind="vllm"), SAMPLING),
    ):
        pass
    said = str(caught.value).partition("It said:")[2]
    for part in (
        model.name,
        "--generation-config vllm",
        "--max-lora-rank 8",
        str(adapter),
        "key=.",
    ):
        assert part in said


@pytest.mark.parametrize("changed_by", ["full weights", "a warm start"])
def test_vllm_is_started_on_a_copy_of_a_model_that_is_no_adapter_on_the_base(
    small, tmp_path, monkeypatch, changed_by
):
    (tmp_path / "vllm").write_text('#!/bin/sh\necho "$@"; cp -r "$2" "$(dirname "$0")/served"\n')
    (tmp_path / "vllm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr("winnow.model.serving.canary._TEXTS", 1)
    base, adapter, _ = small
    (wanted := load_model(base, adapter)).save_pretrained(tmp_path / "checkpoint")
    started = StartedModel(**base.model_dump(), start=adapter)
    loaded = (base, tmp_path / "checkpoint") if changed_by == "full weights" else (started, None)
    with (
        pytest.raises(WinnowError, match="exited") as caught,
        served(*loaded, ServerSettings(kind="vllm"), SAMPLING),
    ):
        pass
    assert "--generation-config vllm" in str(caught.value) and "-lora" not in str(caught.value)
    copy = load_model(base, tmp_path / "served")
    torch.testing.assert_close(copy.state_dict(), wanted.state_dict())
    assert (tmp_path / "served/tokenizer.json").exists()


def test_vllm_asks_only_for_the_memory_that_a_labeler_has_left(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (16, 80))
    assert vllm_command(Path("model"))[-2:] == ["--gpu-memory-utilization", "0.18"]
    assert vllm_command(Path("model"), reserved_bytes=8)[-1] == "0.09"


@pytest.mark.parametrize(
    ("telling", "missed", "passes"), [(4, 1, True), (4, 2, False), (2, 2, False), (12, 2, False)]
)
def test_one_missed_canary_never_fails_a_server_but_the_base_model_does(telling, missed, passes):
    canaries = [CanaryPrompt(0.3, str(n), "a", n < telling) for n in range(24)]
    assert enough_agree(canaries, [n >= missed for n in range(24)]) == passes


def test_a_server_that_never_starts_is_stopped(tmp_path):
    settings, before = ServerSettings(startup_seconds=0.3), psutil.Process().children()
    with pytest.raises(WinnowError, match="startup_seconds"):
        ServerProcess(["sleep", "60"], settings, tmp_path / "log").start()
    assert psutil.Process().children() == before


def test_a_server_dies_when_winnow_is_killed(tmp_path):
    script = f"""
from pathlib import Path
from winnow.config.settings import ServerSettings
from winnow.model.serving.process import ServerProcess
ServerProcess(["sleep", "60"], ServerSettings(), Path({str(tmp_path / "log")!r})).start()
"""
    with subprocess.Popen([sys.executable, "-c", script]) as winnow:
        while not (started := psutil.Process(winnow.pid).children(recursive=True))[1:]:
            assert winnow.poll() is None
            time.sleep(0.05)
        winnow.kill()
    _, left = psutil.wait_procs(started, timeout=3)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)


@pytest.mark.parametrize(
    ("answer", "text", "finished"),
    [
        (completion("ls` and more", "length"), "Run `ls`", True),
        (completion("ls"), "Run `ls", True),
        (completion("ls -l", "length"), "Run `ls -l", False),
    ],
)
def test_a_reply_ends_as_in_winnows_own_sampler(tokenizer, answer, text, finished):
    with stub(lambda *_: answer) as url:
        ((reply,),) = policy_at(url, tokenizer).sample([SampleRequest(HELLO, [1], "Run `", "`")])
    assert (reply.text, reply.finished) == (text, finished)
    assert (reply.tokens.reply[-1] == tokenizer.eos_token_id) == finished
    assert reply.tokens.forced_end == text.endswith("`")


def test_ids_that_a_server_gives_are_kept(tokenizer):
    ids = [*tokenizer.convert_tokens_to_ids(["he", "llo"]), tokenizer.eos_token_id]
    with stub(lambda *_: completion("hello", token_ids=ids)) as url:
        ((reply,),) = policy_at(url, tokenizer, kind="vllm").sample([SampleRequest(HELLO, [1])])
    assert (reply.text, reply.tokens.reply) == ("hello", ids)


class Echo(TaskWorld):
    def tasks(self):
        return [{"prompt": str(n)} for n in range(5)]

    def check(self, task, reply):
        return int(reply) % 2 == 0


FAULTS = {
    "dies": lambda: None,
    "stalls": lambda: time.sleep(1.5),
    "answers 429": lambda: (429, "slow down"),
    "answers 500": lambda: (500, "broken"),
}


def episodes_from(respond, tokenizer, journal=None, **settings):
    world = Echo(WorldSettings(hosts=3), None)
    with stub(respond) as url:
        agent = Agent(policy_at(url, tokenizer, seconds=1, **settings), journal=journal)
        return attempt_groups(agent, world, world.initial_states(0), 4, Round(0, 1, "rollout"))


def healthy(_, body, __):
    return completion(str(body["seed"]))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(tokenizer, fault):
    count = itertools.count()

    def flaky(*request):
        return FAULTS[fault]() if next(count) in (2, 7) else healthy(*request)

    assert episodes_from(flaky, tokenizer) == episodes_from(healthy, tokenizer)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_stops_the_job_and_costs_no_finished_episode(tokenizer, fault, tmp_path):
    asked, file = [], tmp_path / "journal"

    def failing(*request):
        asked.append(request)
        return healthy(*request) if len(asked) <= 7 else FAULTS[fault]()

    with pytest.raises(Unanswered, match="finished episodes are kept"):
        episodes_from(failing, tokenizer, Journal(file), retries=1, concurrency=1)
    assert (len(asked), len(Journal(file))) == (7 + 2, 7)
    asked.clear()
    assert episodes_from(failing, tokenizer, Journal(file)) == episodes_from(healthy, tokenizer)
    assert len(asked) == 5


def test_a_restart_that_fails_keeps_the_replies_in_hand(tokenizer):
    def revive():
        raise WinnowError("it exited")

    with stub(lambda _, body, __: completion("a") if body["seed"] < 3 else None) as url:
        server = ServerSettings(kind="other", retries=0, concurrency=1)
        policy = ServerPolicy(
            Endpoint(url, server), "m", tokenizer, (server, SAMPLING), None, revive
        )
        with pytest.raises(Unanswered, match="it exited") as caught:
            policy.sample([SampleRequest(HELLO, [1, 2, 3])])
    assert [bool(reply) for reply in caught.value.replies[0]] == [True, True, False]


def test_no_more_requests_are_open_than_the_concurrency(tokenizer):
    open_now, most = set(), []

    def slow(_, body, headers):
        open_now.add(body["seed"])
        most.append(len(open_now))
        time.sleep(0.1)
        open_now.remove(body["seed"])
        return healthy(_, body, headers)

    episodes_from(slow, tokenizer, concurrency=3)
    assert 1 < max(most) <= 3


@pytest.mark.parametrize("status", [200, 401])
def test_a_key_is_sent_and_appears_nowhere(tokenizer, monkeypatch, status):
    monkeypatch.setenv("WINNOW_API_KEY", f"{KEY}\r\n")

    def quoting(_, __, headers):
        return status, json.dumps({"error": f"{headers['Authorization']} is wrong"})

    with stub(quoting) as url, pytest.raises(WinnowError, match=r"Bearer \[key\] is") as caught:
        policy_at(url, tokenizer).sample([SampleRequest(HELLO, [1])])
    assert KEY not in str(caught.value)


def test_a_reply_that_a_server_stopped_within_its_thoughts_is_asked_for_again(tokenizer):
    def respond(_, body, __):
        return completion("<think>Hm." if "stop" in body else "<think>Hm.</think>Yes. And so on")

    with stub(respond) as url:
        policy = policy_at(url, tokenizer, kind="vllm")
        ((reply,),) = policy.sample([SampleRequest(HELLO, [1], stop=".")])
    assert (reply.text, reply.finished) == ("<think>Hm.</think>Yes.", True)
