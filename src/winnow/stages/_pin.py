"""Which model a study uses."""

from winnow.hub import fetch
from winnow.plan import Job
from winnow.records import Record


class Pin(Record):
    """`revision` is a commit, or the hash of a folder's content."""

    name: str
    revision: str


def pin(job: Job, setting: str) -> Pin:
    name, revision = job.settings["name"], job.settings["revision"]
    return Pin(name=name, revision=fetch(name, revision, setting))
