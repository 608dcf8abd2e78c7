"""Pass each generation's measures on to TensorBoard and W&B as its jobs finish, each just once."""

import threading
import time
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from queue import SimpleQueue
from typing import Protocol

from winnow.config.settings import Study
from winnow.errors import explain, strip_control_chars
from winnow.records import Record, read_record, write_record
from winnow.study.lineages import LineageTree
from winnow.study.watch.measures import Curves, Point
from winnow.study.watch.tensorboard import TensorBoard
from winnow.study.watch.wandb import WeightsAndBiases

_SECONDS_BETWEEN_LOOKS = 3.0


class Destination(Protocol):
    """A run is one seed of one lineage. It gets a new version when its results are replaced."""

    name: str
    folder: Path

    def restart(self, run: str, version: str, /) -> None: ...
    def write(self, run: str, version: str, points: Sequence[Point], /) -> None: ...
    def close(self) -> None: ...


class Sent(Record):
    """What a destination holds of a run."""

    version: str
    points: list[Point]


class Tracker:
    """Each destination has a thread, so a slow or failing one holds up nothing else."""

    def __init__(self, study: Study) -> None:
        self._study, results = study, Path("results", study.name)
        self.tensorboard = results / "tensorboard"
        self._destinations: list[Destination] = [TensorBoard(self.tensorboard)]
        if study.wandb.project:
            self._destinations.append(WeightsAndBiases(results / "wandb", study))
        self._threads: list[threading.Thread] = []
        self._ended, self._messages = threading.Event(), SimpleQueue[str]()

    @property
    def has_started(self) -> bool:
        return bool(self._threads)

    def start(self) -> None:
        """Call this once the run has moved away the work that it replaces."""
        for destination in self._destinations:
            self._threads.append(
                threading.Thread(target=self._feed, args=[destination], daemon=True)
            )
            self._threads[-1].start()

    def finish(self) -> None:
        self._ended.set()
        for thread in self._threads:
            thread.join()

    def take_messages(self) -> list[str]:
        return [self._messages.get() for _ in range(self._messages.qsize())]

    def _feed(self, destination: Destination) -> None:
        try:
            feeds, is_last = feeds_of(self._study, destination), False
            while not is_last:
                is_last = self._ended.wait(_SECONDS_BETWEEN_LOOKS)
                for feed in feeds:
                    feed.pass_on()
            destination.close()
        except Exception as error:
            self._messages.put(
                f"warning: {destination.name} gets no more measures until the next run: "
                + strip_control_chars(explain(error))
            )


class Feed:
    """One run's measures, on their way to one destination."""

    def __init__(self, run: str, curves: Curves, destination: Destination) -> None:
        self._run, self._curves, self._destination = run, curves, destination
        self._file = destination.folder / run / "sent.json"
        self._unsent = list(curves.new_points())
        sent = read_record(self._file, Sent) if self._file.exists() else None
        if sent is None or not set(sent.points) <= set(self._unsent):
            sent = Sent(version=f"{time.time():.6f}", points=[])
            destination.restart(run, sent.version)
            self._file.unlink(missing_ok=True)
        self._sent = sent

    def pass_on(self) -> None:
        if arrived := [*self._unsent, *self._curves.new_points()]:
            self._unsent = []
            if new := sorted(set(arrived) - set(self._sent.points)):
                self._file.parent.mkdir(parents=True, exist_ok=True)
                self._destination.write(self._run, self._sent.version, new)
                self._sent.points += new
                write_record(self._file, self._sent)


def feeds_of(study: Study, destination: Destination) -> list[Feed]:
    runs = groupby(LineageTree(study).folders(), lambda it: f"{it.lineage}/seed_{it.seed}")
    return [Feed(run, Curves(list(folders)), destination) for run, folders in runs]
