"""`winnow init`."""

import json
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Annotated, Any

import typer

from winnow.errors import WinnowError

_CONFIG = """\
# A small study: `winnow doctor` checks it, and `winnow run` runs it.
format: 1
name: study
generations: 3

lineages:
  recent: {retention: "window:3"}

model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct

world:
  kind: tasks  # or my_module.MyWorld, for a class of your own in this folder
  options: {file: tasks.jsonl}  # each line has a prompt, and an answer, a number or tests
  hosts: 16  # tasks in a round

sampling: {max_new_tokens: 16}  # a longer reply fails
rollout: {rounds: 1, attempts: 8, first_attempts: 16}
rehearsal: {prompts: 8, answers: 2}
training: {steps: 8, learning_rate: 5.0e-4, pack_tokens: 256}  # a longer row is dropped
evaluation: {hosts_per_niche: 8, attempts: 8, k: 4}  # held-out tasks of each type
"""
_PIPELINE = """\
# `dvc repro` runs the study. Then try `dvc metrics show`, `dvc metrics diff` and `dvc plots show`.
vars:
  - config.yaml:name
plots:
  - metrics/curves.csv: {template: metrics/curves.vega.json, x: generation, y: value}
stages:
  study:
    cmd:
      - winnow run
      - winnow metrics results/${name}
    always_changed: true  # winnow itself decides which jobs run again
    params:
      - config.yaml:
    metrics:
      - metrics/summary.json: {cache: false, persist: true}
    outs:
      - metrics/curves.csv: {cache: false, persist: true}
      - metrics/curves.vega.json: {cache: false, persist: true}
"""
_SNAKEFILE = """\
# This lets you use Snakemake itself, as in `snakemake --report`. `winnow run` does not read it.
from winnow.config.load import ROOT

if not workflow.configfiles:

    configfile: "config.yaml"


include: ROOT / "Snakefile"


workflow.default_target = "all"
"""
_DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"
_IGNORED = """\
/.snakemake/
/.dvc/cache/
/.dvc/tmp/
/.dvc/config.local
/dvc_plots/
__pycache__/
/results/*/?*
!/results/*/runs.dvc
"""


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or existing folder.")],
) -> None:
    """Write a small example study, which you can run and then adapt to your own tasks."""
    tasks = "".join(f"{json.dumps(task)}\n" for task in _tasks())
    files = {"config.yaml": _CONFIG, "tasks.jsonl": tasks}
    if taken := [name for name in files if (folder / name).exists()]:
        raise WinnowError(f"{folder / taken[0]} exists, and is not overwritten. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    project = {".gitignore": _IGNORED, "dvc.yaml": _PIPELINE, "Snakefile": _SNAKEFILE}
    if not _lies_in(folder, ".dvc"):
        project[".dvc/config"] = _DVC_CONFIG
    if not _lies_in(folder, ".git") and shutil.which("git"):  # DVC compares metrics by its commits
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=False)
    for name, text in (files | project).items():
        if not (folder / name).exists():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
    print(f"Wrote {' and '.join(files)}. Next:\n  cd {shlex.quote(str(folder))}")
    print("  winnow doctor\n  winnow run")


def _lies_in(folder: Path, repository: str) -> bool:
    return any((it / repository).exists() for it in (folder, *folder.resolve().parents))


def _tasks() -> Iterator[dict[str, Any]]:
    for a, b in Random(0).sample([(a, b) for a in range(11, 50) for b in range(2, 10)], 50):
        for kind, sign, number in (("sum", "+", a + b), ("difference", "-", a - b)):
            asked = f"What is {a} {sign} {b}? Reply with the number."
            yield {"prompt": asked, "number": number, "type": kind}
