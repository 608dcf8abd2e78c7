"""Plan a large study, and take each stage's time and memory at 1 and 10 times the paper's rows.

The rows are planted: a model of random weights answers long prompts, and any reply succeeds.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path
from random import Random
from typing import Any

import yaml
from finished import Finished

from winnow.study.fork_server import COLD
from winnow.study.job import job_file, spent_file
from winnow.worlds import TaskWorld

ROWS, ATTEMPTS, PROMPT_TOKENS = (4_500, 45_000), 90, 1000
HISTORY = 12
VARIABLES = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parent), COLD: "1"}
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
    command, started = [Path(sys.executable).with_name("winnow"), "run", *options], time.time()
    subprocess.run(command, cwd=folder, env=VARIABLES, check=True, stdout=subprocess.DEVNULL)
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
        own = most.setdefault(file.name.partition(".")[0], {})
        own |= {name: max(own.get(name, 0), value) for name, value in spent_in(file).items()}
    return most | with_history(folder, rows)


def with_history(folder: Path, rows: int) -> dict[str, dict[str, float]]:
    """The two stages that read every earlier generation, on copies of the first."""
    most = {}
    with chdir(folder):
        for stage in ("retain", "replay"):
            job = Finished(Path("config.yaml")).job(stage, 2)
            inputs = {
                name: paths if name in ("fleet", "replays") else paths[:1] * HISTORY
                for name, paths in job.inputs.items()
            }
            inputs["export"] = [renumbered(inputs["export"][0], n + 1) for n in range(HISTORY)]
            longer = job.model_copy(update={"inputs": inputs, "generation": HISTORY + 1})
            job_file(job.provenance).write_text(longer.model_dump_json())
            command = [sys.executable, "-m", "winnow.study", job.provenance]
            subprocess.run(command, env=VARIABLES, check=True)
            most[f"{stage}_of_{HISTORY}_generations"] = spent_in(spent_file(job.log))
    shutil.rmtree(folder / f"results/rows_{rows}")
    return most


def renumbered(export: Path, generation: int) -> Path:
    copy = Path(f"{export}.{generation}")
    if not copy.exists():
        with export.open("rb") as lines, copy.open("wb") as out:
            number = b'"generation":%d,' % generation
            out.writelines(line.replace(b'"generation":1,', number) for line in lines)
    return copy


def spent_in(file: Path) -> dict[str, float]:
    spent = json.loads(file.read_text())
    return {"seconds": round(spent["ended"] - spent["started"], 1), "peak_mb": spent["peak_mb"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=f"{__doc__} It needs 20 GB of temporary disk.")
    parser.add_argument("--out", type=Path, default=Path(__file__).with_suffix(".json"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        with ProcessPoolExecutor(1) as apart:  # a job's peak memory starts at its parent's
            apart.submit(write_model, Path(name, "model")).result()
        results: dict[str, Any] = {"dry_run_seconds": dry_run(Path(name))}
        results |= {f"{rows}_rows": stages(Path(name), rows) for rows in ROWS}
    arguments.out.write_text(json.dumps(results, indent=1) + "\n")
    print(arguments.out.read_text())


if __name__ == "__main__":
    main()
