"""Scripted policies and planted records. For tests only."""

from winnow.model.policy import Reply
from winnow.records import Episode, Message, Tokens, TrainingRow, Turn
from winnow.rollout.agent import Agent
from winnow.rollout.execute import play
from winnow.worlds.disk.host import Host

SOLUTIONS = {
    "cache": "rm -r {0}",
    "rotated_log": "rm {0}",
    "live_log": "truncate -s 0 {0}",
    "records": "gzip {0}",
    "duplicates": "rm {1}",
    "read_only": "chmod -R u+w {0} && rm -r {0}",
}
NETWORKED = {
    "offload": "scp {0} peer: && rm {0}",
    "held_open": "kill $(find /proc/[0-9]*/fd -lname '{0} (deleted)' 2>&- | cut -d/ -f3)",
}


def reply(command):
    return f"```bash\n{command}\n```"


def outcome(world, state, command):
    played = play(world, state, [reply(command)])
    assert not played.error, played.outcome.reason
    return played.outcome


def paths_of(state, niche):
    return next(
        item.paths for item in Host(**state).items if item.niche == niche and not item.spent
    )


def solution(state, niche):
    return (SOLUTIONS | NETWORKED)[niche].format(*paths_of(state, niche))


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


class Conversation:
    """`script(messages, attempt)` gives a whole reply, or None for one that is cut off."""

    adapter_hash = None

    def __init__(self, script):
        self.script, self.calls = script, []

    def longest(self, messages, prefill):
        return sum(len(message.content) for message in messages)

    def sample(self, requests):
        self.calls.append([(list(r.messages), r.prefill, list(r.seeds)) for r in requests])
        texts = [[self.script(r.messages, n) for n in range(len(r.seeds))] for r in requests]
        tokens = Tokens(prompt=[1], reply=[2])
        return [[Reply(t or "Run `rm -r", t is not None, tokens) for t in each] for each in texts]
