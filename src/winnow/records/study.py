"""What a study fixes once, for all its jobs."""

from winnow.records import Record


class Pin(Record):
    """A model at a fixed `revision`: a commit, or the hash of a local folder's content."""

    name: str
    revision: str


class SettledDtype(Record):
    """What `model.dtype: auto` stands for."""

    dtype: str
