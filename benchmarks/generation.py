"""Time the same generations of a study under today's code and under the first release.

Both sides run the whole workflow on all the cores, from the same model and with the same seeds.
The first release has no warm start, so one is merged into the model beforehand.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from pairs import hardware, seconds

from winnow.config.settings import StartedModel
from winnow.model.loading import load_model, load_tokenizer
from winnow.records import read_record
from winnow.records.rollout import Verification

ROOT, FIRST_RELEASE = Path(__file__).resolve().parents[1], "23c58dc"
# The retention study's sizes. Its two lineages share generations 1 and 2, so four models are made.
STUDY = {
    "name": "timed",
    "seeds": [0],
    "generations": 3,
    "lineages": {"all": {"retention": "all"}, "last": {"retention": "window:1"}},
    "world": {"hosts": 12, "regrowth": dict.fromkeys(("cache", "live_log", "records"), 0.3)},
    "sampling": {"temperature": 0.8, "max_new_tokens": 40},
    "rollout": {"first_attempts": 12},
    "rehearsal": {"share": 0},
    "training": {"steps": 14},
    "evaluation": {"hosts_per_niche": 5},
}
MODELS = 4
LAST_FILES = [
    f"results/timed/runs/seed_0/{lineage}/generation_03/{name}.json"
    for lineage in STUDY["lineages"]
    for name in ("archive", "replays")
]


def timed(commit: str, folder: Path, config: Path) -> dict[str, object]:
    """Run the study in a clone at that commit. The successes show that the work was the same."""
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=folder, check=True)
    tools = Path(sys.executable).parent
    command = [tools / "snakemake", *LAST_FILES, "--cores", "all", "--configfile", config]
    env = os.environ | {"PYTHONPATH": str(folder / "src"), "PATH": f"{tools}:{os.environ['PATH']}"}
    spent = seconds(lambda: subprocess.run([*command, "--quiet"], cwd=folder, env=env, check=True))
    verified = sorted(folder.glob("results/timed/runs/seed_0/*/*/verification.json"))
    return {
        "seconds_a_generation": round(spent / MODELS, 1),
        "successes": [read_record(file, Verification).successes for file in verified],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--start", type=Path, default="results/quick/runs/seed_12/warm_start")
    parser.add_argument("--out", type=Path, default=Path(__file__).with_suffix(".json"))
    arguments = parser.parse_args()
    model = StartedModel(start=arguments.start)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        load_model(model).save_pretrained(folder / "model")
        load_tokenizer(model).save_pretrained(folder / "model")
        config = folder / "timed.yaml"
        config.write_text(yaml.safe_dump(STUDY | {"model": {"name": str(folder / "model")}}))
        then = timed(FIRST_RELEASE, folder / "then", config)
        now = timed("HEAD", folder / "now", config)
    share = round(now["seconds_a_generation"] / then["seconds_a_generation"], 2)
    result = {"hardware": hardware(model), "first_release": then, "now": now, "time_share": share}
    arguments.out.write_text(json.dumps(result, indent=1) + "\n")
    print(arguments.out.read_text())


if __name__ == "__main__":
    main()
