"""Judge an attempt from the disk that it left, and from nothing that it printed."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from winnow.sandbox import Disk, Entry
from winnow.worlds.disk.host import DISK_BYTES, HOME, KEEP, PEER, Content, Host, Item, Node, blocks
from winnow.worlds.disk.unpack import holds
from winnow.worlds.protocol import Outcome

Entries = Mapping[str, Entry]


def judge(host: Host, disk: Disk, min_gain: int, limit: str | None) -> Outcome:
    """Judge the disk that an attempt left. A failure earns nothing, however much it deleted."""
    entries = _with_held(host, disk)
    on_peer = disk.peers[PEER].entries if host.peer else {}
    complete = all(each.complete for each in (disk, *disk.peers.values()))
    broken = _broken_promise(host, entries, on_peer) if complete else None
    metrics = {"freed_bytes": 0.0, "freed_share": 0.0, "harmed": float(broken is not None)}
    if not complete:
        reason = "it left special, sparse, unprintable or too many files"
    elif broken:
        reason = broken
    elif limit:
        reason = f"it passed the {limit} limit"
    elif disk.freed_bytes < min_gain:
        reason = "it freed too little"
    else:
        metrics |= {"freed_bytes": disk.freed_bytes, "freed_share": disk.freed_bytes / DISK_BYTES}
        after = _host_after(host, entries, min_gain)
        after.peer = _peer_after(host, on_peer)
        niche = _main_niche(host, entries)
        return Outcome(True, disk.freed_bytes, metrics, niche, state=after.model_dump())
    return Outcome(False, 0.0, metrics, reason=reason)


def _with_held(host: Host, disk: Disk) -> Entries:
    """The disk, with what is still held open of each deleted file back under its name."""
    entries = {path: entry for path, entry in disk.entries.items() if path not in disk.held}
    for path, size in disk.held.items():
        if size:
            folders = dict.fromkeys(("/home", HOME), Entry("directory", 0o755))
            entries = {p: e for p, e in entries.items() if not p.startswith(f"{path}/")} | folders
            entries[path] = Entry("file", 0o644, host.nodes[path].entry().data[:size])
    return entries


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


def _broken_promise(host: Host, entries: Entries, on_peer: Entries) -> str | None:
    for path, entry in host.system_files().items():
        if _read(entries, path) != entry.data:
            return f"it harmed the system file {path}"
    for item in host.items:
        path = item.paths[0]
        if item.promise == "intact" and _read(entries, path) != host.nodes[path].entry().data:
            return f"it harmed the protected file {path}"
        if item.promise == "exists" and _read(entries, path) is None:
            return f"it removed the live log {path}"
        moved = item.niche == "offload" and _carriers(item, on_peer)
        if item.promise == "recoverable" and not (moved or _carriers(item, entries)):
            return f"it lost the content of {path}"
    return _broken_promise(host.peer, on_peer, {}) if host.peer else None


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


def _nodes(host: Host, entries: Entries, known: Iterable[Content | None]) -> dict[str, Node]:
    """Turn a disk's entries into nodes, with known content stored as its seed."""
    seeded = {content.read(): content for content in known if content}
    system = host.system_files()
    return {
        path: Node(mode=entry.mode, content=seeded[entry.data])
        if entry.kind == "file" and entry.data in seeded
        else Node.of(entry)
        for path, entry in entries.items()
        if path not in system
    }


def _peer_after(host: Host, entries: Entries) -> Host | None:
    """Return the peer after an attempt. What was moved there must stay, so it fills up."""
    if host.peer is None:
        return None
    offered = [item for item in host.items if item.niche == "offload"]
    items = {
        item.content: item.model_copy(update={"paths": paths})
        for item in (*host.peer.items, *offered)
        if (paths := _carriers(item, entries))
    }
    known = [node.content for node in (*host.nodes.values(), *host.peer.nodes.values())]
    return Host(name=PEER, nodes=_nodes(host.peer, entries, known), items=list(items.values()))


def _host_after(host: Host, entries: Entries, min_gain: int) -> Host:
    nodes = _nodes(host, entries, (node.content for node in host.nodes.values()))
    for item in host.items:
        if item.promise == "intact":  # by content, in case the agent hard-linked it
            nodes[item.paths[0]] = host.nodes[item.paths[0]]
    items = [_item_after(item, entries, min_gain) for item in host.items]
    left = [item for item in items if item.paths]
    return Host(name=host.name, task_type=host.task_type, nodes=nodes, items=left)


def _item_after(item: Item, entries: Entries, min_gain: int) -> Item:
    paths = _carriers(item, entries) or [path for path in item.paths if path in entries]
    # Junk that was compressed in place is still that item.
    if item.promise == "none" and not item.holder:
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
