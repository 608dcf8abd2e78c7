"""The archive as it is stored."""

from pydantic import BaseModel

from winnow.records import Record, TrainingRow


class Elite(BaseModel):
    """An episode, with its training rows and its place on the map of strategies."""

    basin: str
    niche: str | None
    x: float
    y: float
    summary: str
    score: float
    generation: int
    rows: list[TrainingRow]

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


class Archive(Record):
    """The elites of a lineage up to `generation`."""

    generation: int
    elites: list[Elite]
