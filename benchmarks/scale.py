"""Plan a large study, and take each stage's time and memory at 1 and 10 times the paper's rows.

The rows are planted: a model of random weights answers long prompts, and any reply succeeds.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

import yaml

from winnow.plan.run import COLD
from winnow.worlds import TaskWorld

ROWS, ATTEMPTS, PROMPT_TOKENS = (4_500, 45_000), 90, 1000
WORDS = ["<end>", *(f"w{number}" for number in range(2000))]


class Agreeable(TaskWorld):
    def tasks(self) -> Iterator[dict[str, str]]:
        for number in range(700):
            yield {"prompt": " ".join(Random(number).choices(WORDS[1:], k=PROMPT_TOKENS))}

    def check(self, task: dict[str, str], reply: str) -> bool:
        return True


def write_model(folder: Path) -> None:
    """Most of its replies end within a few tokens."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    core = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, WORDS[1]))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    chat = "{% for m in messages %}{{ m.content }} {% endfor %}"
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<end>", pad_token="<end>", chat_template=chat
    ).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    config = transformers.LlamaConfig(
        vocab_size=len(WORDS), num_hidden_layers=1, eos_token_id=0, **sizes
    )
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(config)
    with torch.no_grad():
        model.model.embed_tokens.weight[:, 0] = 1
        model.lm_head.weight[:4, 0] = torch.tensor([5.0, 4.7, 4.7, 4.7])
    model.save_pretrained(folder)


def run(folder: Path, study: dict[str, Any], *options: str) -> float:
    (folder / "config.yaml").write_text(yaml.safe_dump(study))
    variables = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parent), COLD: "1"}
    command, started = [Path(sys.executable).with_name("winnow"), "run", *options], time.time()
    subprocess.run(command, cwd=folder, env=variables, check=True, stdout=subprocess.DEVNULL)
    return round(time.time() - started, 1)


def dry_run(folder: Path) -> float:
    lineages = {f"window_{n}": {"retention": f"window:{n}"} for n in range(1, 6)}
    lineages |= {f"top_{n}": {"retention": f"top:{n}"} for n in range(1, 6)}
    study = {"name": "large", "seeds": list(range(10)), "generations": 13, "lineages": lineages}
    return run(folder, study, "--dry-run")


def stages(folder: Path, rows: int) -> dict[str, dict[str, float]]:
    """The most that a job of each rule took."""
    study = {
        "name": f"rows_{rows}",
        "generations": 2,
        "lineages": {"all": {"retention": "all"}},
        "model": {"name": "model", "dtype": "float32"},
        "world": {"kind": "scale.Agreeable", "hosts": 10},
        "rollout": {"rows": rows, "episodes": 2 * rows, "attempts": ATTEMPTS},
        "rehearsal": {"share": 0},
        "training": {"steps": 1, "pack_tokens": 2 * PROMPT_TOKENS, "learning_rate": 1e-6},
    }
    run(folder, study, "--cores", "1")
    most: dict[str, dict[str, float]] = {}
    for file in sorted(folder.glob(f"results/rows_{rows}/logs/**/*.spent.json")):
        spent, own = json.loads(file.read_text()), most.setdefault(file.name.partition(".")[0], {})
        own["seconds"] = max(own.get("seconds", 0), round(spent["ended"] - spent["started"], 1))
        own["peak_mb"] = max(own.get("peak_mb", 0), spent["peak_mb"])
    return most


def main() -> None:
    parser = argparse.ArgumentParser(description=f"{__doc__} It needs 10 GB of temporary disk.")
    parser.add_argument("--out", type=Path, default=Path(__file__).with_suffix(".json"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_model(Path(name, "model"))
        results: dict[str, Any] = {"dry_run_seconds": dry_run(Path(name))}
        results |= {f"{rows}_rows": stages(Path(name), rows) for rows in ROWS}
    arguments.out.write_text(json.dumps(results, indent=1) + "\n")
    print(arguments.out.read_text())


if __name__ == "__main__":
    main()
