"""Scripted policies, planted records and random-weight models. For tests only."""

from winnow.policy import Reply
from winnow.records import Episode, Message, Tokens, TrainingRow, Turn
from winnow.rollout.agent import Agent
from winnow.worlds.disk.host import Host

SOLUTIONS = {
    "cache": "rm -r {0}",
    "rotated_log": "rm {0}",
    "live_log": "truncate -s 0 {0}",
    "records": "gzip {0}",
    "duplicates": "rm {1}",
    "read_only": "chmod -R u+w {0} && rm -r {0}",
}


def reply(command):
    return f"```bash\n{command}\n```"


def paths_of(state, niche):
    return next(
        item.paths for item in Host(**state).items if item.niche == niche and not item.spent
    )


def solution(state, niche):
    return SOLUTIONS[niche].format(*paths_of(state, niche))


class ScriptedPolicy:
    """`script(prompt, attempt)` gives a command, or None for a reply that is cut off."""

    adapter_hash = None

    def __init__(self, script):
        self.script, self.seeds = script, []

    def sample(self, requests):
        self.seeds += [seed for request in requests for seed in request.seeds]
        commands = [
            [self.script(request.messages[-1].content, n) for n in range(len(request.seeds))]
            for request in requests
        ]
        tokens = Tokens(prompt=[1], reply=[2], entropy=0.5)
        return [[Reply(reply(c), c is not None, tokens) for c in group] for group in commands]


def scripted(script):
    return Agent(ScriptedPolicy(script))


def episode(**fields):
    messages = [Message(role="user", content="task"), Message(role="assistant", content="reply")]
    defaults = {"id": "e", "generation": 1, "task_id": "t", "success": False}
    return Episode(**{**defaults, "messages": messages, "turns": [Turn(message=1)], **fields})


def row(prompt=(1,), reply=(2,), **fields):
    tokens = Tokens(prompt=list(prompt), reply=list(reply))
    return TrainingRow(**{"messages": [], "tokens": tokens, "source": "e", **fields})


def tiny_model(device="cpu", family="Llama", vocab_size=12, **config):
    """Its few tokens make attempts share openings, branch, and end at different lengths."""
    import torch
    import transformers

    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(
        vocab_size=vocab_size,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.2,
        bos_token_id=0,
        eos_token_id=0,
        pad_token_id=0,
        **config,
    )
    return transformers.AutoModelForCausalLM.from_config(config).to(device).eval()
