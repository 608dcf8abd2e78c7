"""Score winnow and rldoctor on ten public training runs, whose outcomes are model-labelled.

Each tool sees each run whole, and then cut off at a series of steps, as if it were still going.
winnow gets the run's folder with no options, and rldoctor its metrics, where it has any. An alarm
is winnow's `warning` or `collapse`, and rldoctor's `critical`. winnow's rules were made with these
runs in view, and rldoctor's were not.

Install the peer apart from winnow: `pip install rldoctor==0.2.0 tensorboard`.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import winnow
from winnow.diagnosis.report.terminal import summary_lines

Row = dict[str, Any]


class RealRun(NamedTuple):
    folder: str
    cuts: Sequence[int]  # the steps at which it is cut off, the last being its end
    cause: str | None = None  # of a failed run: a pattern that an answer which names it matches
    metrics: str | None = None


LONG, SHORT, METRICS = range(10, 201, 10), range(10, 41, 5), "metrics.jsonl"
RUNS = [
    RealRun("runs/math_grpo_a", LONG, metrics=METRICS),
    RealRun("runs/math_grpo_e", SHORT, metrics=METRICS),
    RealRun("runs/addition_trl", [300], metrics="runs"),  # its event file cannot be cut
    RealRun("runs/math_expert_iteration", range(2, 6)),
    RealRun("trajectories/webshop_grpo_checkpoints", range(160, 641, 80)),
    RealRun("runs/math_grpo_b", LONG, r"</answer\.|closing tag", METRICS),
    RealRun("runs/math_grpo_c", LONG, r"tiIt|junk", METRICS),
    RealRun("runs/math_grpo_d", SHORT, r"shr[ai]nk|shorter|length collaps", METRICS),
    RealRun("runs/countdown", range(20, 121, 10), r"no solution"),
    RealRun("runs/wordle_wandb", [10_000], r"no learning signal|all-wrong"),
]


def cut_off(folder: Path, step: int, copy: Path) -> None:
    """Copy a run as it stood at a step: its files up to that one, and its metrics so far."""
    for path in (path for path in folder.rglob("*") if path.is_file()):
        place = path.relative_to(folder)
        number = re.search(r"(?:step|checkpoint|iter)[_-](\d+)", str(place))
        if (number and int(number[1]) > step) or path.name == "run_summary.json":
            continue
        (copy / place).parent.mkdir(parents=True, exist_ok=True)
        content = path.read_bytes()
        if path.name == METRICS:
            lines = content.splitlines(keepends=True)
            content = b"".join(line for line in lines if json.loads(line)["grpo_step"] <= step)
        (copy / place).write_bytes(content)


def ask_winnow(folder: Path) -> tuple[str, bool, str]:
    """Return the verdict, whether it is an alarm, and all that a user is shown."""
    found = winnow.diagnose(folder)
    shown = " ".join(" ".join(summary_lines(found, Path())).split())
    return found.verdict, found.verdict in ("warning", "collapse"), shown


def ask_rldoctor(program: str, metrics: Path) -> tuple[str, bool, str]:
    command = [program, "diagnose", str(metrics), "--format", "json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    raised = [f for f in report["findings"] if f["severity"] in ("WARNING", "CRITICAL")]
    shown = " ".join(f"{f['title']} {f['summary']} {' '.join(f['evidence'])}" for f in raised)
    return report["worst_severity"].lower(), report["worst_severity"] == "CRITICAL", shown


def trial(run: RealRun, data: Path, rldoctor: str) -> Row:
    answers: dict[str, dict[int, tuple[str, bool, str]]] = {"winnow": {}, "rldoctor": {}}
    for step in run.cuts:
        with tempfile.TemporaryDirectory() as scratch:
            cut_off(data / run.folder, step, Path(scratch))
            answers["winnow"][step] = ask_winnow(Path(scratch))
            if run.metrics:
                answers["rldoctor"][step] = ask_rldoctor(rldoctor, Path(scratch, run.metrics))
    row: Row = {"run": Path(run.folder).name, "failed": run.cause is not None}
    for tool, by_step in answers.items():
        row[tool] = None
        if by_step:
            verdict, alarm, shown = by_step[run.cuts[-1]]
            alarms = [step for step, answer in by_step.items() if answer[1]]
            row[tool] = {
                "verdict": verdict,
                "alarm": alarm,
                "first_alarm": min(alarms, default=None) if len(run.cuts) > 1 else None,
                "names_cause": run.cause and bool(re.search(run.cause, shown, re.IGNORECASE)),
                "by_step": " ".join(f"{step}:{answer[0]}" for step, answer in by_step.items()),
            }
    return row


def score(rows: Sequence[Row], tool: str) -> Row:
    failed, healthy = (
        [r[tool] for r in rows if r[tool] and r["failed"] == f] for f in (True, False)
    )
    return {
        "failed_runs_read": len(failed),
        "right_alarms": sum(answer["alarm"] for answer in failed),
        "causes_named": sum(answer["names_cause"] for answer in failed),
        "healthy_runs_read": len(healthy),
        "wrong_alarms_at_the_end": sum(answer["alarm"] for answer in healthy),
        "wrong_alarms_at_any_step": sum(a["alarm"] or bool(a["first_alarm"]) for a in healthy),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    beside = Path(__file__).parents[3] / "shared" / "data"
    parser.add_argument("--data", type=Path, default=os.environ.get("WINNOW_DATA", beside))
    parser.add_argument("--rldoctor", default="rldoctor", help="the path of its program")
    parser.add_argument("--out", type=Path, default=Path(__file__).with_suffix(".json"))
    arguments = parser.parse_args()
    if missing := [run.folder for run in RUNS if not (arguments.data / run.folder).is_dir()]:
        parser.error(f"{arguments.data} lacks {missing[0]}. Name the folder of data with --data.")
    rows = [trial(run, arguments.data, arguments.rldoctor) for run in RUNS]
    scores = {tool: score(rows, tool) for tool in ("winnow", "rldoctor")}
    arguments.out.write_text(json.dumps(scores | {"runs": rows}, indent=1) + "\n")
    print(json.dumps(scores, indent=1))


if __name__ == "__main__":
    main()
