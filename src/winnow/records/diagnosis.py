"""The records of a diagnosis: `diagnosis.json`, and what a study stores on the way to it."""

from statistics import fmean
from typing import Literal

from pydantic import BaseModel, Field

from winnow.records import Episode, Record, Split
from winnow.util.stats import Estimate

Verdict = Literal["steady", "pruning", "warning", "collapse", "inconclusive"]
Reading = Literal["healthy", "collapsing", "unknown"]
MotionKind = Literal["consolidation", "dissipation", "nucleation"]
CauseKind = Literal[
    "no_success",  # no attempt has ever succeeded
    "broken_tags",
    "junk_word",
    "same_answer",  # to different prompts
    "no_answer",  # where earlier replies marked a final one
    "other_script",  # than the prompt's
    "repetition",
    "shortened",
    "lengthened",
    "truncation",
    "format_over_accuracy",  # the format reward rose while the accuracy reward fell
    "narrowing",
]
AbilitySource = Literal["validation", "evaluation", "training", "logged_training", "pass_at_k"]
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


class ReplyMeasures(BaseModel):
    """What the replies looked like, failures included. A measure is None if it was not logged.

    A group is the attempts at one prompt in one step.
    """

    length: float | None = None  # the median, in characters outside tags
    tokens: float | None = None  # the mean
    truncated: float | None = None  # this and the next two are shares of the replies
    repetitive: float | None = None
    broken_tags: float | None = None
    equal_reward_groups: float | None = None  # this and the next are shares of the groups
    identical_groups: float | None = None
    rewards: dict[str, float] = {}  # the mean of each reward component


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
    unknown_outcomes: int = 0  # of `episodes`: these are neither successes nor failures
    replies: ReplyMeasures | None = None


class Generation(SampleMeasures):
    """One generation's measures, signals and verdict, from what was known by then."""

    generation: int
    first_step: int  # of those pooled into it
    evaluation: SampleMeasures | None
    task_types: int | None  # that the clusters are held against
    signals: dict[str, Signal]
    success: Signal | None = None  # whether the rate of success fell, holds or is unknown
    diversity_fell: bool
    verdict: Verdict
    cause: str | None = None  # the most telling one, under an alarm

    @property
    def collapsing(self) -> list[str]:
        """The signals that read so, and `success` if that does."""
        signals = {**self.signals, "success": self.success}
        return [name for name, s in signals.items() if s and s.reading == "collapsing"]


class Use(BaseModel):
    generation: int
    attempts: int
    successes: int
    unknown_outcomes: int = 0  # of the attempts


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
    step: int | None = None


class Span(BaseModel):
    """Some consecutive steps, or generations of a study. Both ends are included."""

    first_step: int
    step: int


def when(unit: str, first: int, last: int) -> str:
    """Word a span, as in "at step 40", "in steps 1-33" or "in generation 3"."""
    if first < last:
        return f"in {unit}s {first}-{last}"
    return f"{'at' if unit == 'step' else 'in'} {unit} {last}"


class StepValue(Estimate, Span):
    """A measure at one step, or over the steps that were pooled."""


class AbilitySeries(BaseModel):
    """One kind of evidence of what the model can do, by step. A higher value is better."""

    source: AbilitySource
    name: str  # as the sentences call it, such as "validation score"
    is_rate: bool  # whether it is shown as a percentage
    points: list[StepValue]


class Checkpoint(BaseModel):
    """The checkpoint to keep. It is chosen on the first series of `Diagnosis.ability`."""

    step: int
    score: StepValue
    is_latest: bool  # if so, nothing is to be rolled back
    reason: str


class Cause(BaseModel):
    """Something that went wrong with the replies, and an episode that shows it."""

    kind: CauseKind
    text: str
    phrase: str | None = None  # the tag, word or answer to look for in the example
    example: str | None = None  # an episode's id
    quote: str | None = None  # the part of its reply that shows the cause
    since: Span | None = None  # the earlier replies that did not have it


class Shift(BaseModel):
    """A phrase, answer or step, with the share of the attempts that hold it."""

    text: str
    before: float
    after: float


class Shifts(BaseModel):
    rose: list[Shift] = []
    fell: list[Shift] = []


class Pair(BaseModel):
    """An earlier and a later attempt, by id. Where no prompt recurs, they are at different ones."""

    before: str
    after: str
    same_prompt: bool


class TaskChange(BaseModel):
    """A recurring task, with its rate of success in each of the two spans."""

    task: str
    prompt: str  # its end
    before: float
    after: float


class Changes(BaseModel):
    """What changed between two spans of the run, over all attempts, failures included."""

    before: Span
    after: Span
    phrases: Shifts
    answers: Shifts
    steps: Shifts
    pair: Pair | None
    recurring_tasks: int  # that have an outcome in both spans
    lost_count: int  # solved before, and never after
    gained_count: int
    tasks_lost: list[TaskChange]  # the first of them
    tasks_gained: list[TaskChange]


class Opening(Span):
    """The replies of the first steps, where the first generation pools those with later ones."""

    replies: ReplyMeasures


class FirstEvaluation(SampleMeasures):
    """An evaluation from before the first generation, such as one of the base model."""

    step: int


class MeasurePair(BaseModel):
    """The last value of one measure in each of two runs."""

    name: str
    is_rate: bool
    this: StepValue
    other: StepValue


class Comparison(BaseModel):
    """Another run, which was diagnosed by itself, and how the two compare."""

    summary: str
    measures: list[MeasurePair]  # that both have, the best evidence of ability first
    run: "Diagnosis"


class Diagnosis(Record):
    """The fields after `examples` are empty in a diagnosis that the first release stored."""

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
    name: str = ""  # of the run
    unit: Literal["step", "generation"] = "generation"  # what the run's numbers count
    rests_on: list[str] = Field(default_factory=list)  # the `reasons` that decided the verdict
    not_measured: list[str] = Field(default_factory=list)  # what the logs do not give
    ability: list[AbilitySeries] = Field(default_factory=list)  # the best evidence first
    checkpoint: Checkpoint | None = None
    causes: list[Cause] = Field(default_factory=list)  # of an alarm, the most telling first
    changes: Changes | None = None
    opening: Opening | None = None
    first_evaluation: FirstEvaluation | None = None
    logged: dict[str, list[StepValue]] = Field(default_factory=dict)  # the trainer's own metrics
    against: Comparison | None = None

    @property
    def example_ids(self) -> list[str]:
        """The episodes that the basins, the causes and the before-and-after pair refer to."""
        pair = self.changes and self.changes.pair
        return [
            *(cause.example for cause in self.causes if cause.example),
            *([pair.before, pair.after] if pair else []),
            *(example for basin in self.basins for example in basin.examples),
        ]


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
    unknown_outcomes: int = 0  # of the attempts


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


class ReplyTraits(BaseModel):
    """What the model's text in one episode looks like."""

    length: int  # in characters outside tags
    tokens: int | None = None
    truncated: bool | None = None  # None where the log does not say
    repetitive: bool = False
    fingerprint: int  # equal for identical replies
    answer: str | None = None
    marks_answer: bool = False  # as with `<answer>` or `\boxed`
    other_script: bool = False  # than the prompt's, such as Chinese or Cyrillic
    broken_tag: str | None = None
    junk_words: list[str] = []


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
    step: int | None = None  # before any pooling
    group: str | None = None  # where the log names one
    reward: float | None = None
    reward_parts: dict[str, float] = Field(default_factory=dict)
    reply: ReplyTraits | None = None  # a large generation has them for a sample of its tasks

    @classmethod
    def of(
        cls, episode: Episode, summary: str, reply: ReplyTraits | None = None
    ) -> "EpisodeSummary":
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
            step=episode.generation,
            group=episode.group_id,
            reward=episode.reward,
            reward_parts=episode.reward_parts,
            reply=reply,
        )


class VerdictSummary(Record):
    """The verdict on a generation, and the basin of each of its successes, by episode."""

    generation: int
    verdict: str
    reasons: list[str]
    collapsing: list[str]  # signals
    lost: list[str]  # basins
    basins: dict[str, str]
