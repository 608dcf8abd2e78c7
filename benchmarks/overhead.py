"""Run the default study afresh, and measure what of its time is not its work."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from finished import Finished
from pairs import hardware, seconds

from winnow.records import StoredState, iter_episodes_without_tokens, read_records
from winnow.rollout.execute import play, replies_of
from winnow.study.job import Job, spent_file
from winnow.study.progress import Span, covered
from winnow.study.stages._world import world_of

EPISODES = 500


def work_of(jobs: list[Job]) -> list[Span]:
    """From when each job has its imports until it ends, less what it loads, and without DVC's."""
    spans: list[Span] = []
    for job in (job for job in jobs if job.rule != "snapshot"):
        spent = json.loads(spent_file(job.log).read_text())
        start = spent["started"]
        for begun, loaded in sorted(spent["loading"]):
            spans.append((start, max(start, begun)))
            start = max(start, loaded)
        spans.append((start, spent["ended"]))
    return spans


def sandbox_milliseconds(finished: Finished) -> list[float]:
    """To build a host, run one of the base model's commands and judge it, one after another."""
    job = finished.job("verify", 1)
    world, episodes = world_of(job), iter_episodes_without_tokens(job.input("episodes"))
    states = {stored.id: stored.state for stored in read_records(job.input("states"), StoredState)}
    played = [(states[str(e.state_id)], replies_of(e)) for e in episodes if e.actions][:EPISODES]
    return [1000 * seconds(lambda one=one: play(world, *one)) for one in played]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path, default=Path("config/config.yaml"))
    parser.add_argument("--out", type=Path, default=Path(__file__).with_suffix(".json"))
    arguments = parser.parse_args()
    finished = Finished(arguments.config)
    if finished.plan.results.exists():
        sys.exit(f"error: the study is timed from its start. Move {finished.plan.results} away.")
    started = time.time()
    winnow = Path(sys.executable).with_name("winnow")
    subprocess.run([winnow, "run", "--config", arguments.config], check=True)
    wall, costs = time.time() - started, sandbox_milliseconds(finished)
    result = {
        "hardware": hardware(finished.study.model),
        "jobs": len(finished.jobs),
        "wall_seconds": round(wall),
        "orchestration_share": round(1 - covered(work_of(finished.jobs)) / wall, 3),
        "sandbox_episodes": len(costs),
        "sandbox_median_ms": round(statistics.median(costs), 1),
        "sandbox_mean_ms": round(statistics.fmean(costs), 1),
    }
    arguments.out.write_text(json.dumps(result, indent=1) + "\n")
    print(arguments.out.read_text())


if __name__ == "__main__":
    main()
