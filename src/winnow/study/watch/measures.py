"""The measures of a lineage that its finished jobs have stored so far."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from winnow.records import read_record
from winnow.records.diagnosis import Diversity
from winnow.records.evaluation import Evaluation
from winnow.records.rollout import Verification
from winnow.records.training import Steps, Training
from winnow.study.stage_files import GenerationFolder

Measures = dict[str, float | None]


class Point(NamedTuple):
    generation: int
    name: str
    value: float


def _evaluation(file: Path) -> Measures:
    stored = read_record(file, Evaluation)
    return {
        "unseen/pass_at_1": stored.overall.pass_at_1.value,
        f"unseen/pass_at_{stored.k}": stored.overall.pass_at_k.value,
        "unseen/entropy": stored.overall.entropy.value,
        "unseen/held_out": stored.held_out.value,
    }


def _verification(file: Path) -> Measures:
    stored = read_record(file, Verification)
    return {
        "rollout/success_rate": stored.success_rate,
        "rollout/truncated": stored.truncated / stored.episodes if stored.episodes else None,
    }


def _diversity(file: Path) -> Measures:
    unseen = read_record(file, Diversity).unseen
    return {
        "diversity/variance": unseen.variance,
        "diversity/robust_variance": unseen.robust_variance.value,
        "diversity/clusters": unseen.clusters,
    }


def _training(file: Path) -> Measures:
    is_on_policy = file.name == "steps.json"
    stored = read_record(file, Steps).training if is_on_policy else read_record(file, Training)
    loss = fmean(stored.losses) if stored.losses else None
    return {"training/rows": stored.rows, "training/loss": loss}


class _Source(NamedTuple):
    rule: str
    file: str
    read: Callable[[Path], Measures]
    first_generation: int = 1


_SOURCES = (
    _Source("verify", "verification.json", _verification),
    _Source("evaluate", "evaluation.json", _evaluation),
    _Source("diversity", "diversity.json", _diversity),
    _Source("train_lora", "training.json", _training, 2),
    _Source("train_rl", "steps.json", _training, 2),
)


class Curves:
    """One seed of one lineage, whose `generations` are in order."""

    def __init__(self, generations: Sequence[GenerationFolder]) -> None:
        self._unread = {it: list(generations[it.first_generation - 1 :]) for it in _SOURCES}

    def new_points(self) -> Iterator[Point]:
        """Each measure comes in order, since TensorBoard drops what follows an earlier step."""
        for source, unread in self._unread.items():
            while unread:
                file = unread[0].file(source.file)
                if not (file.parent / "provenance" / f"{source.rule}.json").exists():
                    break
                generation = unread.pop(0).generation
                for name, value in source.read(file).items():
                    if value is not None:
                        yield Point(generation, name, value)
