"""A mock of `vllm serve`, which samples from the weights that it is really given.

The program on the PATH only passes each request on to the test's process, which has torch loaded.
"""

import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import torch
from peft import PeftModel
from stub_server import completion, stub
from transformers import AutoModelForCausalLM, AutoTokenizer

PROGRAM = """#!{python}
import json, os, sys, time, urllib.request
sys.path.insert(0, {support!r})
from stub_server import stub
def respond(path, body, _):
    flags = [name for name in os.environ if name.startswith("VLLM_")]
    started = {{"id": os.getpid(), "words": sys.argv + flags, "folder": os.getcwd()}}
    said = json.dumps({{"started": started, "path": path.strip("/"), "body": body}}).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({{}}))
    return tuple(json.load(direct.open({url!r}, said)))
with stub(respond, port=int(sys.argv[sys.argv.index("--port") + 1])):
    time.sleep(3600)
"""


class Server:
    def __init__(self, words, folder):
        self.words, self.folder, self.calls = words, Path(folder, words[2]), []
        self.tokenizer, self.asleep = AutoTokenizer.from_pretrained(self.folder), set()
        self.name = self.option("--served-model-name") or words[2]
        self.models = {self.name: self.load()}
        if module := json.loads(self.option("--lora-modules") or "{}"):
            self.models[module["name"]] = self.load(module["path"])

    def option(self, name):
        return self.words[self.words.index(name) + 1] if name in self.words else None

    def load(self, adapter=None):
        model = AutoModelForCausalLM.from_pretrained(self.folder)
        return PeftModel.from_pretrained(model, adapter) if adapter else model

    def respond(self, path, body):
        self.calls.append(path)
        route, _, query = path.partition("?")
        needs = ["VLLM_SERVER_DEV_MODE", "--enable-sleep-mode"]
        if "lora" in route:
            needs = ["VLLM_ALLOW_RUNTIME_LORA_UPDATING", "--enable-lora"]
        if route not in ("models", "completions") and not set(needs) <= set(self.words):
            return 404, "Not Found"
        match route:
            case "completions" if self.asleep or not self.models.get(body["model"]):
                return 400, "The server has no such weights now."
            case "completions":
                return 200, json.dumps({"choices": [self.complete(body)]})
            case "sleep":
                self.asleep = {"weights", "kv_cache"}
                self.models |= {self.name: None} if query == "level=2" else {}
            case "wake_up":
                self.asleep -= {query.removeprefix("tags=")} if query else self.asleep
            case "collective_rpc" if body["method"] == "reload_weights":
                self.models[self.name] = None if "weights" in self.asleep else self.load()
            case "load_lora_adapter":
                self.models[body["lora_name"]] = self.load(body["lora_path"])
            case "unload_lora_adapter":
                del self.models[body["lora_name"]]
        return 200, ""

    @torch.no_grad()
    def complete(self, body):
        model, prompt, ids = self.models[body["model"]], self.tokenizer.encode(body["prompt"]), []
        stream = torch.Generator().manual_seed(body.get("seed", 0))
        while len(ids) < body["max_tokens"] and not {*ids} & {*body["stop_token_ids"]}:
            logits = model(torch.tensor([prompt + ids])).logits[0, -1]
            chances = (logits / max(body["temperature"], 1e-6)).softmax(0)
            ids.append(int(torch.multinomial(chances, 1, generator=stream)))
        reason = "stop" if ids[-1] in body["stop_token_ids"] else "length"
        return completion(self.tokenizer.decode(ids), reason, token_ids=ids)


@contextmanager
def mock_vllm(folder, monkeypatch):
    """Put `vllm` on the PATH, and yield the servers that have been started, by process id."""
    servers, lock = {}, Lock()

    def respond(_, request, __):
        started = request["started"]
        with lock:
            if started["id"] not in servers:
                servers[started["id"]] = Server(started["words"], started["folder"])
            return 200, json.dumps(servers[started["id"]].respond(request["path"], request["body"]))

    with stub(respond) as url:
        text = PROGRAM.format(python=sys.executable, support=str(Path(__file__).parent), url=url)
        (folder / "vllm").write_text(text)
        (folder / "vllm").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
        yield servers
