"""A diagnosis, as `diagnosis.json` holds it."""

from typing import Literal

from pydantic import BaseModel, Field

from winnow.evaluation.estimators import Estimate
from winnow.records import Record, Split

Verdict = Literal["steady", "pruning", "warning", "collapse", "inconclusive"]
Reading = Literal["healthy", "collapsing", "unknown"]
MotionKind = Literal["consolidation", "dissipation", "nucleation"]
SIGNALS = {
    "variance": "Strategy variance",
    "clusters": "Clusters",
    "pass_at_k": "pass@k",
    "held_out": "Held-out benchmark",
    "entropy": "Policy entropy",
}


class Signal(Estimate):
    reading: Reading
    note: str  # why it reads so


class Measures(BaseModel):
    """Of one generation's attempts. Variances and clusters are those of its successes."""

    episodes: int
    successes: int
    analysed: int  # fewer than `episodes` if the logs were sampled
    analysed_successes: int
    success_rate: Estimate
    variance: float | None  # the published recipe's
    robust_variance: Estimate
    within_prompt_variance: Estimate
    clusters: int


class Generation(Measures):
    """Its verdict rests on what was known by then."""

    generation: int
    first_step: int  # of those pooled into it
    evaluation: Measures | None
    task_types: int | None  # that the clusters are held against
    signals: dict[str, Signal]
    diversity_fell: bool
    verdict: Verdict

    @property
    def collapsing(self) -> list[str]:
        return [name for name, signal in self.signals.items() if signal.reading == "collapsing"]


class Use(BaseModel):
    generation: int
    attempts: int
    successes: int


class Basin(BaseModel):
    name: str
    summary: str
    uses: list[Use]
    examples: list[str]  # episode ids
    lost_in: int | None = None
    only_solver_of: list[str] = []  # tasks, for a lost basin


class Motion(BaseModel):
    generation: int
    kind: MotionKind
    basin: str
    into: str | None = None


class Example(BaseModel):
    task: str
    success: bool | None
    summary: str
    text: str


class Diagnosis(Record):
    verdict: Verdict
    reasons: list[str]
    highlights: list[str]  # what plainly happened, whatever the verdict
    began: int
    last_healthy: int | None
    advice: list[str]
    to_log: list[str]
    judged_on: Literal["episodes", "evaluation"]
    k: int | None
    generations: list[Generation]
    basins: list[Basin]
    motions: list[Motion]
    motion_rates: dict[MotionKind, Estimate]  # in a generation
    warnings: list[str]
    read: list[str] = Field(default_factory=list)  # what was taken for what
    embedder: str | None = None
    examples: dict[str, Example] = Field(default_factory=dict)


class Point(BaseModel):
    """One strategy on the map. Failures are there too: they show what was pruned."""

    generation: int
    split: Split
    summary: str
    basin: str
    x: float
    y: float
    attempts: int
    successes: int
    example: str  # an episode's id: a success if there is one
