"""A host's state: a small manifest, plus the bytes that the agent wrote."""

import base64
import random
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal

from pydantic import BaseModel

from winnow.sandbox.protocol import Entry, Kind

HOME = "/home/ops"
NOTES = "/etc/notes"
PEER = "peer"
DISK_BYTES = 16 << 20
BLOCK = 4096
KEEP = "keep"  # the note on what must stay as it is
Promise = Literal["none", "intact", "exists", "recoverable"]


class Content(BaseModel, frozen=True):
    """Bytes that come from a seed. Text shrinks to about a quarter; binary does not shrink."""

    texture: Literal["binary", "text"]
    size: int
    seed: int

    def read(self) -> bytes:
        return _generate(self)


class Node(BaseModel):
    """A name on the disk. It holds seeded `content`, or else what the agent wrote, in base64."""

    kind: Kind = "file"
    mode: int = 0o644
    content: Content | None = None
    written: str = ""

    @classmethod
    def of(cls, entry: Entry) -> "Node":
        return cls(kind=entry.kind, mode=entry.mode, written=base64.b64encode(entry.data).decode())

    def entry(self) -> Entry:
        data = self.content.read() if self.content else base64.b64decode(self.written)
        return Entry(self.kind, self.mode, data)


class Item(BaseModel):
    """One opportunity of a niche, or a protected decoy, and what was promised about it.

    intact: each path keeps its content. exists: each path is still a file.
    recoverable: `content` can be had from some file on the disk, unpacked if need be. That of
    an `offload` item may be on the peer's disk instead.
    """

    niche: str | None
    paths: list[str]  # files or folders
    promise: Promise = "none"
    content: Content | None = None
    note: str = ""
    holder: str | None = None  # the process that holds its deleted file open
    spent: bool = False  # too little is left in it for a success

    def covers(self, path: str) -> bool:
        return any(path == own or path.startswith(f"{own}/") for own in self.paths)


class Host(BaseModel):
    name: str
    task_type: str | None = None
    nodes: dict[str, Node] = {}
    items: list[Item] = []
    peer: "Host | None" = None  # its items are what was moved there

    def entries(self) -> dict[str, Entry]:
        """Everything on the disk, with the folders and system files that every host has."""
        entries = {path: node.entry() for path, node in self.nodes.items()} | self.system_files()
        folders = {str(parent) for path in entries for parent in PurePosixPath(path).parents}
        defaults = {path: Entry("directory", 0o755) for path in folders - {"/"} | {"/tmp"}}
        # The shell has to start in the home folder, whatever an earlier episode did to it.
        return defaults | entries | dict.fromkeys(("/home", HOME), Entry("directory", 0o755))

    def system_files(self) -> dict[str, Entry]:
        notes = "".join(f"{path}: {note}\n" for path, note in sorted(self.notes().items()))
        if self.name == PEER:  # of one size, so that a peer which was filled up still boots
            notes = "What was moved to this host must stay.\n"
        texts = {NOTES: notes, "/etc/passwd": f"ops:x:1000:1000::{HOME}:/bin/bash\n"}
        return {path: Entry("file", 0o644, text.encode()) for path, text in texts.items()}

    def held(self) -> dict[str, str]:
        return {path: item.holder for item in self.items if item.holder for path in item.paths}

    def used_bytes(self) -> int:
        return sum(map(blocks, self.entries().values()))

    def notes(self) -> dict[str, str]:
        return {path: item.note for item in self.items if item.note for path in item.paths}


def blocks(entry: Entry) -> int:
    """The bytes that an entry takes up on the disk."""
    return -(-len(entry.data) // BLOCK) * BLOCK if entry.kind == "file" else 0


@lru_cache(maxsize=256)
def _generate(content: Content) -> bytes:
    rng = random.Random(content.seed)
    if content.texture == "binary":
        return rng.randbytes(content.size)
    events = ("GET /index ok", "GET /api/items ok", "POST /login denied", "PUT /api/cart ok")
    lines = (
        f"2019-12-01T{n // 3600:02}:{n // 60 % 60:02}:{n % 60:02},{rng.choice(events)},"
        f"user{rng.randrange(900)},{rng.randrange(99999)}\n"
        for n in range(content.size // 40 + 1)
    )
    return "".join(lines).encode()[: content.size]
