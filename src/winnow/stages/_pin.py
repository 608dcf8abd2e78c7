"""Which model a study uses."""

from winnow.hub import fetch
from winnow.records import Record


class Pin(Record):
    """`revision` is a commit, or the hash of a folder's content."""

    name: str
    revision: str


def pin(name: str, revision: str, setting: str) -> Pin:
    return Pin(name=name, revision=fetch(name, revision, setting))
