"""What the evaluations of a generation store: scores, offline runs and strategy counts."""

from pydantic import BaseModel

from winnow.records import Record
from winnow.util.stats import Estimate


class Scores(BaseModel):
    pass_at_1: Estimate
    pass_at_k: Estimate
    freed_bytes: Estimate  # per attempt; a failure frees nothing
    harm_rate: Estimate  # attempts that broke a promise
    entropy: Estimate  # nats per sampled token


class Evaluation(Record):
    k: int
    worlds: int
    worlds_below_k: int  # infrastructure errors left them too few attempts for pass@k
    infrastructure_errors: int
    overall: Scores
    niches: dict[str, Scores]
    families: dict[str, str]
    held_out: Estimate
    held_out_scores: list[float]  # by question, so that generations are compared in pairs


class OfflineMetrics(BaseModel):
    """What the composite scores are made of. The means are over attempts."""

    episodes: int
    success_rate: float | None
    code_ran: float | None
    freed_share: float | None
    freed_bytes: float | None
    rows: int
    seconds: float


class Offline(Record):
    runs: list[OfflineMetrics]


class HumanEval(Record):
    """HumanEval scores. `log_likelihood` is that of the reference solutions, in nats a token."""

    pass_at_1: Estimate
    log_likelihood: Estimate
    failures: dict[str, str | None]  # by problem; null where it passed
    infrastructure_errors: int


UNSEEN = "unseen"  # the held-out tasks of the study's own world, as a benchmark


class QuestionCounts(BaseModel):
    """Correct attempts by strategy, under each definition, and by the reading that they took."""

    task: str
    attempts: int
    successes: int
    strategies: dict[str, dict[str, int]]
    readings: tuple[int, int] = (0, 0)


class BenchmarkCounts(BaseModel):
    definitions: list[str]
    ambiguous: bool = False
    questions: list[QuestionCounts]
    left_out: dict[str, str]  # why some of the benchmark's questions could not be asked, by id


class StrategyCounts(Record):
    benchmarks: dict[str, BenchmarkCounts]
