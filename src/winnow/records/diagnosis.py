"""The records of a diagnosis: `diagnosis.json`, and what a study stores on the way to it."""

from statistics import fmean
from typing import Literal

from pydantic import BaseModel, Field

from winnow.records import Episode, Record, Split
from winnow.util.stats import Estimate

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


class SampleMeasures(BaseModel):
    """The measures of one generation's attempts. Variances and clusters are of its successes."""

    episodes: int
    successes: int
    analysed: int  # fewer than `episodes` if the logs were sampled
    analysed_successes: int
    success_rate: Estimate
    variance: float | None  # the published recipe's
    robust_variance: Estimate
    within_prompt_variance: Estimate
    clusters: int


class Generation(SampleMeasures):
    """One generation's measures, signals and verdict, from what was known by then."""

    generation: int
    first_step: int  # of those pooled into it
    evaluation: SampleMeasures | None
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
    """A cluster of strategies, with its use in each generation."""

    name: str
    summary: str
    uses: list[Use]
    examples: list[str]  # episode ids
    lost_in: int | None = None
    only_solver_of: list[str] = []  # tasks, for a lost basin


class Motion(BaseModel):
    """A basin's loss (dissipation), loss to a neighbour (consolidation) or rise (nucleation)."""

    generation: int
    kind: MotionKind
    basin: str
    into: str | None = None


class EpisodeExcerpt(BaseModel):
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
    examples: dict[str, EpisodeExcerpt] = Field(default_factory=dict)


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


class Spread(BaseModel):
    """The diversity of some successes. `notes` says why any measure is undefined."""

    successes: int
    variance: float | None
    hdbscan_clusters: int | None
    robust_variance: Estimate
    clusters: int
    notes: list[str]


class Diversity(Record):
    """A generation's diversity on unseen and on live worlds, and the diagnosis so far.

    Both are kept, since an emptied world narrows the live successes with the model unchanged.
    """

    unseen: Spread
    live: Spread
    points: list[Point]
    diagnosis: Diagnosis


class EpisodeSummary(Record):
    """What one episode did."""

    episode: str
    split: Split
    task_id: str
    task_type: str | None
    success: bool | None  # None where the log does not say
    summary: str
    entropy: float | None = None  # nats per token
    excerpt: str | None = None  # a few words of the reply, where the summary names no method

    @classmethod
    def of(cls, episode: Episode, summary: str) -> "EpisodeSummary":
        replies = (turn.tokens for turn in episode.turns if turn.tokens)
        entropies = [tokens.entropy for tokens in replies if tokens.entropy is not None]
        return cls(
            episode=episode.id,
            split=episode.split,
            task_id=episode.task_id,
            task_type=episode.task_type,
            success=episode.success if episode.judged else None,
            summary=summary,
            entropy=fmean(entropies) if entropies else episode.metrics.get("entropy"),
        )


class VerdictSummary(Record):
    """The verdict on a generation, and the basin of each of its successes, by episode."""

    generation: int
    verdict: str
    reasons: list[str]
    collapsing: list[str]  # signals
    lost: list[str]  # basins
    basins: dict[str, str]
