"""Two ways to do the same work, and what is measured of them."""

import os
import platform
import re
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from winnow.config.settings import ModelSettings
from winnow.model.loading import pick_device, pick_dtype

REPEATS = 3


@dataclass(frozen=True)
class Pair:
    """`ours` returns the tokens that it delivered, or 0 where they are not the point.

    `theirs` has the peer under each of some settings, and returns its seconds without its start-up.
    """

    ours: Callable[[], int]
    theirs: Mapping[str, Callable[[], float]]
    peer: str
    work: str


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def hardware(model: ModelSettings) -> str:
    if pick_device(model) == "cuda":
        return f"{torch.cuda.get_device_name()}, {pick_dtype(model)}"
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = named[1] if named else platform.machine()
    return f"{name}, {torch.get_num_threads()} threads, {pick_dtype(model)}"


def matmul_peak(model: ModelSettings) -> float:
    """Operations a second, at the best of some sizes and tries."""
    best, dtype = 0.0, getattr(torch, pick_dtype(model))
    for size in (4096, 8192) if pick_device(model) == "cuda" else (1024, 2048):
        matrix = torch.randn(size, size, device=pick_device(model), dtype=dtype)
        times = [seconds(lambda matrix=matrix: matrix @ matrix) for _ in range(8)]
        best = max(best, 2 * size**3 / min(times))
    return best


def peak_mb() -> int:
    """Of this process, or of its GPU."""
    if torch.cuda.is_available():
        return torch.cuda.max_memory_allocated() >> 20
    status = Path(f"/proc/{os.getpid()}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) >> 10


def compared(name: str, pair: Pair, model: ModelSettings) -> dict[str, Any]:
    """The peer runs under its fastest settings. Memory is read before the peer adds to it."""
    tokens, memory = pair.ours(), peak_mb()
    tried = {settings: round(theirs(), 2) for settings, theirs in pair.theirs.items()}
    best = min(tried, key=tried.__getitem__)
    times = [(seconds(pair.ours), pair.theirs[best]()) for _ in range(REPEATS)]
    ratios, own = [theirs / ours for ours, theirs in times], statistics.median(t[0] for t in times)
    result = {
        "name": name,
        "peer": f"{pair.peer}, {best}",
        "ratio": round(statistics.median(ratios), 2),
        "spread": [round(min(ratios), 2), round(max(ratios), 2)],
        "hardware": hardware(model),
        "work": pair.work,
        "seconds": round(own, 2),
        "peak_mb": memory,
        "peer_seconds_by_settings": tried,
    }
    if tokens:
        with FlopCounterMode(display=False) as counter:
            pair.ours()
        peak = matmul_peak(model)
        result["tokens_a_second"] = round(tokens / own)
        result["matmul_peak_gflops"] = round(peak / 1e9)
        result["share_of_matmul_peak"] = round(counter.get_total_flops() / own / peak, 2)
    return result
