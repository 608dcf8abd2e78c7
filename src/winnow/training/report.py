"""training.json."""

from winnow.records import Record


class Training(Record):
    """What a training job did. With no usable row it takes no step, and `trained` is false."""

    trained: bool
    rows: int
    dropped_rows: int
    losses: list[float]
