"""Time the whole of `winnow diagnose`, with an empty embedding cache, beside another checkout."""

import argparse
import compileall
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = 3
PROGRAM = "from winnow.cli import main; main()"


def seconds(source: Path, logs: Path) -> tuple[float, float]:
    """The wall time and the CPU time of one run."""
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"PYTHONPATH": str(source), "WINNOW_CACHE": folder}
        command = [sys.executable, "-c", PROGRAM, "diagnose", str(logs), "--out", f"{folder}/out"]
        started, used = time.perf_counter(), cpu_of_children()
        subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started, cpu_of_children() - used


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    parser.add_argument("--against", type=Path, required=True, help="the other checkout")
    arguments = parser.parse_args()
    sources = [arguments.against.resolve() / "src", Path(__file__).resolve().parents[1] / "src"]
    for source in sources:
        compileall.compile_dir(source, quiet=1)  # as pip does
        seconds(source, arguments.logs)  # which downloads the embedder
    turns = [[seconds(source, arguments.logs) for source in sources] for _ in range(REPEATS)]
    for index, clock in enumerate(("wall", "CPU")):
        theirs, ours = ([turn[side][index] for turn in turns] for side in (0, 1))
        ratios = [other / own for other, own in zip(theirs, ours, strict=True)]
        print(
            f"{clock}: {statistics.median(ours):.2f} s against {statistics.median(theirs):.2f} s, "
            f"{statistics.median(ratios):.1f} times ({min(ratios):.1f} to {max(ratios):.1f})"
        )


if __name__ == "__main__":
    main()
