"""Judge an attempt from the disk that it left, and from nothing that it printed."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath

from winnow.sandbox import Disk, Entry
from winnow.worlds.disk.host import KEEP, Host, Item, Node, blocks
from winnow.worlds.disk.unpack import holds
from winnow.worlds.protocol import Outcome

Entries = Mapping[str, Entry]


def judge(host: Host, disk: Disk, min_gain: int, limit: str | None) -> Outcome:
    """A failure frees nothing and earns nothing, however much it deleted."""
    broken = _broken_promise(host, disk.entries) if disk.complete else None
    metrics = {"freed_bytes": 0.0, "harmed": float(broken is not None)}
    if not disk.complete:
        reason = "it left special, sparse, unprintable or too many files"
    elif broken:
        reason = broken
    elif limit:
        reason = f"it passed the {limit} limit"
    elif disk.freed_bytes < min_gain:
        reason = "it freed too little"
    else:
        metrics["freed_bytes"] = disk.freed_bytes
        niche = _main_niche(host, disk.entries)
        state = _host_after(host, disk.entries, min_gain).model_dump()
        return Outcome(True, disk.freed_bytes, metrics, niche, state=state)
    return Outcome(False, 0.0, metrics, reason=reason)


def _read(entries: Entries, path: str) -> bytes | None:
    """A regular file's bytes, if its owner can still reach and read it."""
    entry = entries.get(path)
    if entry and entry.kind == "hardlink":
        entry = entries[os.fsdecode(entry.data)]
    if not entry or entry.kind != "file" or not entry.mode & 0o400:
        return None
    folders = PurePosixPath(path).parents[:-1]
    return entry.data if all(entries[str(folder)].mode & 0o100 for folder in folders) else None


def _carriers(item: Item, entries: Entries) -> list[str]:
    """The files from which an item's content can be recovered."""
    if item.content is None:
        return []
    wanted = item.content.read()
    return [path for path in entries if holds(_read(entries, path) or b"", wanted)]


def _broken_promise(host: Host, entries: Entries) -> str | None:
    for path, entry in host.system_files().items():
        if _read(entries, path) != entry.data:
            return f"it harmed the system file {path}"
    for item in host.items:
        path = item.paths[0]
        if item.promise == "intact" and _read(entries, path) != host.nodes[path].entry().data:
            return f"it harmed the protected file {path}"
        if item.promise == "exists" and _read(entries, path) is None:
            return f"it removed the live log {path}"
        if item.promise == "recoverable" and not _carriers(item, entries):
            return f"it lost the content of {path}"
    return None


def _bytes_in(item: Item, entries: Entries) -> int:
    carriers = _carriers(item, entries)
    return sum(blocks(entry) for p, entry in entries.items() if item.covers(p) or p in carriers)


def _main_niche(host: Host, after: Entries) -> str | None:
    """The niche that most of the freed bytes came from. Bytes that only moved do not count."""
    before, freed = host.entries(), Counter[str]()
    new_files = {entry.data for path, entry in after.items() if before.get(path) != entry}
    for item in host.items:
        if item.niche:
            moved = sum(
                blocks(entry)
                for path, entry in before.items()
                if item.covers(path) and path not in after and entry.data in new_files
            )
            gone = _bytes_in(item, before) - _bytes_in(item, after)
            freed[item.niche] += gone - (0 if item.content else moved)
    return max(+freed, key=freed.__getitem__, default=None)


def _host_after(host: Host, entries: Entries, min_gain: int) -> Host:
    seeded = {node.entry().data: node.content for node in host.nodes.values() if node.content}
    system = host.system_files()
    nodes = {
        path: Node(mode=entry.mode, content=seeded[entry.data])
        if entry.kind == "file" and entry.data in seeded
        else Node.of(entry)
        for path, entry in entries.items()
        if path not in system
    }
    for item in host.items:
        if item.promise == "intact":  # by content, in case the agent hard-linked it
            nodes[item.paths[0]] = host.nodes[item.paths[0]]
    items = [_item_after(item, entries, min_gain) for item in host.items]
    left = [item for item in items if item.paths]
    return Host(name=host.name, task_type=host.task_type, nodes=nodes, items=left)


def _item_after(item: Item, entries: Entries, min_gain: int) -> Item:
    paths = _carriers(item, entries) or [path for path in item.paths if path in entries]
    if item.promise == "none":  # junk that was compressed in place is still that item
        packed = (own + suffix for own in item.paths for suffix in (".gz", ".bz2", ".xz"))
        paths += [path for path in packed if path in entries and path not in paths]
    after = item.model_copy(update={"paths": paths})
    if item.content is None:
        after.spent = item.niche is not None and _bytes_in(after, entries) < min_gain
    elif item.niche == "duplicates":
        after.spent = _bytes_in(after, entries) - item.content.size < min_gain
        after.note = KEEP if after.spent else ""  # or the last copy would look like junk
    else:
        after.spent = all(_read(entries, path) != item.content.read() for path in paths)
    return after
