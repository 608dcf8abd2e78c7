"""What a generation's rollout leaves besides its episodes."""

from winnow.records import Record, State


class Fleet(Record):
    """The worlds as a generation left them, and the items per host that its rounds began with."""

    states: list[State]
    stock: dict[str, float]


class Timing(Record):
    """How long the rounds took, without loading the model. Only the tables read it."""

    seconds: float
