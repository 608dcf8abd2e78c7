"""The archive as it is stored."""

from dataclasses import dataclass

from pydantic import BaseModel

from winnow.records import Record, TrainingRow


@dataclass(frozen=True)
class Approach:
    """A label of the archive search."""

    name: str
    definition: str
    example: str = ""


class Elite(BaseModel):
    """An episode, with its training rows and its place on the map of strategies.

    One that a search found has a `question`. Its basin is its label, its summary is its features,
    and its score is minus its length.
    """

    basin: str
    niche: str | None
    x: float
    y: float
    summary: str
    score: float
    generation: int
    rows: list[TrainingRow]
    question: str | None = None

    @classmethod
    def of(cls, rows: list[TrainingRow], summary: str, basin: str, x: float, y: float) -> "Elite":
        return cls(
            basin=basin,
            niche=rows[0].task_type,
            x=x,
            y=y,
            summary=summary,
            score=rows[0].reward or 0.0,
            generation=rows[0].generation or 0,
            rows=rows,
        )


class Growth(BaseModel):
    """An archive after a round. `structures` are its cells without their labels."""

    attempts: int
    successes: int
    questions: int
    cells: int
    structures: int


class Search(BaseModel):
    """How an archive was filled. Its labels are model-labelled, by `labeler`."""

    labeler: str
    vocabulary: list[Approach]
    growth: list[Growth]  # the seeds first
    refused: int  # distinct solutions that got no label
    # Distinct solutions whose label could be checked; those that passed; and those that would
    # have, had all been given the one label that fits most.
    checked: int
    agreed: int
    agreed_by_majority: int


class Archive(Record):
    """The elites of a lineage up to `generation`, or of a search."""

    generation: int
    elites: list[Elite]
    search: Search | None = None
