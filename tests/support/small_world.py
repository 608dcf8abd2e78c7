"""A model with random weights, and a world so easy that it succeeds there. For tests alone."""

import re
from pathlib import Path

import torch
import yaml
from checkout import CONFIG, Checkout
from tiny import tiny_model
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from winnow.worlds import Approach, TaskWorld

WORDS = ["<end>", "<other>", *"abcdef"]
CHAT = (
    "{% for m in messages %}{{ m.content }} {% endfor %}{% if add_generation_prompt %}f {% endif %}"
)


def small_model(folder, **config):
    core = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<other>"))
    core.pre_tokenizer, core.decoder = pre_tokenizers.Whitespace(), decoders.WordPiece()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<end>", pad_token="<end>", chat_template=CHAT
    )
    tokenizer.save_pretrained(folder)
    model = tiny_model(vocab_size=len(WORDS), **config)
    with torch.no_grad():
        model.lm_head.weight *= 0.5
    model.save_pretrained(folder)
    return folder


def small_checkout(folder, study):
    """Its config can name the model as `model`, and what follows in this file as `own.…`."""
    checkout, source = Checkout.fresh(folder), Path(__file__).read_text()
    small_model(folder / "model")
    own = source[source.index("\nclass ") :]
    (folder / "own.py").write_text(f"import re\nfrom winnow.worlds import *\n{own}")
    (folder / CONFIG).write_text(yaml.safe_dump(study, sort_keys=False))
    return checkout


class Openings(TaskWorld):
    """A reply is right if it opens with a, b or c."""

    approaches = tuple(Approach(letter, f"open with {letter}") for letter in "abc")

    def tasks(self):
        for first in "abcde":
            for second in "abcde":
                yield {"prompt": f"{first} {second}", "solutions": ["a d", "b", "c e"]}

    def check(self, task, reply):
        return bool(re.match(r"\s*[abc]", reply))

    def features(self, reply):
        return ["long"] * (len(reply.split()) > 2)

    def strategies(self, reply):
        return {"coarse": reply.strip()[:1], "full_tree": reply}

    def approaches_in(self, reply):
        return reply.split()[:1]


def centred(rewards):
    return [reward - sum(rewards) / len(rewards) for reward in rewards]
