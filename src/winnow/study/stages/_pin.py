"""Which model a study uses."""

from winnow.records import Record
from winnow.study import Job
from winnow.util.hub import fetch


class Pin(Record):
    """`revision` is a commit, or the hash of a folder's content."""

    name: str
    revision: str


def pin(job: Job, setting: str) -> Pin:
    name, revision = job.settings["name"], job.settings["revision"]
    return Pin(name=name, revision=fetch(name, revision, setting))
