"""training.json, steps.json and surveyed.jsonl."""

from pydantic import BaseModel

from winnow.records import Record, Tokens


class Training(Record):
    """What a training job did. With no usable row it takes no step, and `trained` is false."""

    trained: bool
    rows: int
    dropped_rows: int
    losses: list[float]


class Step(BaseModel):
    """An on-policy step, and the attempts that it was taken on."""

    step: int
    episodes: int
    success_rate: float
    flat_groups: int  # with equal rewards
    entropy: float
    reply_tokens: float
    loss: float


class Steps(Record):
    """The on-policy steps since the generation before."""

    objective: str
    steps: list[Step]

    @property
    def training(self) -> Training:
        rows, losses = sum(s.episodes for s in self.steps), [s.loss for s in self.steps]
        return Training(trained=True, rows=rows, dropped_rows=0, losses=losses)


class Surveyed(Record):
    """A training task that the first generation solved, how often, and one correct reply."""

    task_id: str
    solved: float
    tokens: Tokens
