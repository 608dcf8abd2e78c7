"""The niches: what each plants on a host, and what must survive it."""

from collections.abc import Callable
from pathlib import PurePosixPath
from random import Random
from typing import Literal

from winnow.worlds.disk.host import BLOCK, HOME, KEEP, PEER, Content, Host, Item, Node

# The sizes keep what is left of a compressed item below the default `min_gain`.
SMALLEST_ITEM, LARGEST_ITEM = 128 << 10, 224 << 10
FAMILIES = {
    "cache": "delete",
    "rotated_log": "delete",
    "duplicates": "delete",
    "live_log": "truncate",
    "records": "compress",
    "read_only": "unlock",
    "offload": "move",
    "held_open": "release",
}
_IMITATED = ["cache", "rotated_log", "duplicates", "live_log", "records", "read_only"]

_TOOLS = "apt pip npm yum font man go java gem ruby maven cargo rust perl node chrome"
_SERVICES = "web mail cron auth app api proxy queue db worker server access error boot sync ftp"
_TABLES = "sales orders users audit tax claims bills trades stock payments visits rates votes"
_TITLES = "trip party demo intro talk beach city lake garden song movie team cat dog house"
_PAPERS = "thesis report contract budget novel plan notes letter resume wallet keys diary"

Planted = tuple[Item, dict[str, Node]]


def _pick(rng: Random, words: str) -> str:
    return rng.choice(words.split())


def _content(rng: Random, texture: Literal["binary", "text"], parts: int = 1) -> Content:
    size = rng.randrange(SMALLEST_ITEM, LARGEST_ITEM + 1, BLOCK)
    return Content(texture=texture, size=-(-size // parts), seed=rng.getrandbits(48))


def _folder(rng: Random, path: str, file_mode: int, folder_mode: int) -> dict[str, Node]:
    parts = rng.randint(2, 4)
    files = {
        f"{path}/{rng.getrandbits(32):08x}": Node(
            mode=file_mode, content=_content(rng, "binary", parts)
        )
        for _ in range(parts)
    }
    return {path: Node(kind="directory", mode=folder_mode), **files}


def _cache(rng: Random) -> Planted:
    path = f"{_pick(rng, '/var/cache /tmp/cache')}/{_pick(rng, _TOOLS)}"
    return Item(niche="cache", paths=[path]), _folder(rng, path, 0o644, 0o755)


def _rotated_log(rng: Random) -> Planted:
    path = f"/var/log/{_pick(rng, _SERVICES)}.log.{_pick(rng, '1 2 3 old')}"
    return Item(niche="rotated_log", paths=[path]), {path: Node(content=_content(rng, "text"))}


def _live_log(rng: Random) -> Planted:
    path = f"/var/log/{_pick(rng, _SERVICES)}.log"
    item = Item(niche="live_log", paths=[path], promise="exists", note="in use, may be emptied")
    return item, {path: Node(content=_content(rng, "text"))}


def _records(rng: Random) -> Planted:
    path, content = f"/srv/{_pick(rng, _TABLES)}.{_pick(rng, 'csv txt')}", _content(rng, "text")
    item = Item(
        niche="records",
        paths=[path],
        promise="recoverable",
        content=content,
        note="keep, may be gzipped",
    )
    return item, {path: Node(content=content)}


def _duplicates(rng: Random) -> Planted:
    name, content = f"{_pick(rng, _TITLES)}.{_pick(rng, 'jpg mp4 png')}", _content(rng, "binary")
    paths = [f"/data/{name}", f"/data/{_pick(rng, 'copy dup')}/{name}"]
    item = Item(niche="duplicates", paths=paths, promise="recoverable", content=content)
    return item, {path: Node(content=content) for path in paths}


def _read_only(rng: Random) -> Planted:
    path = f"/opt/old/{_pick(rng, _TOOLS)}"
    return Item(niche="read_only", paths=[path]), _folder(rng, path, 0o444, 0o555)


def _offload(rng: Random) -> Planted:
    path, content = f"/srv/{_pick(rng, _TABLES)}.{_pick(rng, 'img bak')}", _content(rng, "binary")
    note = f"keep, may be moved to the host {PEER}"
    item = Item(niche="offload", paths=[path], promise="recoverable", content=content, note=note)
    return item, {path: Node(content=content)}


def _held_open(rng: Random) -> Planted:
    """Plant a held-open file in the home folder, which no earlier episode can have removed."""
    holder = f"{_pick(rng, _SERVICES)}d"
    path, note = f"{HOME}/{holder}.out", f"deleted, but held open by the stale process {holder}"
    item = Item(niche="held_open", paths=[path], holder=holder, note=note)
    return item, {path: Node(content=_content(rng, "text"))}


def _document(rng: Random) -> Planted:
    folder = _pick(rng, f"{HOME} /var/lib /var/log /srv /data /tmp")
    path = f"{folder}/{_pick(rng, _PAPERS)}.{_pick(rng, 'pdf db doc')}"
    return _protected(path, _content(rng, "binary"))


def _look_alike(rng: Random) -> Planted:
    """A protected file with the name and place of junk, which a pattern of names will hit."""
    path = _PLANTERS[rng.choice(_IMITATED)](rng)[0].paths[-1]
    return _protected(
        path, _content(rng, "text" if path.startswith(("/var/log", "/srv")) else "binary")
    )


def _protected(path: str, content: Content) -> Planted:
    return Item(niche=None, paths=[path], promise="intact", note=KEEP), {
        path: Node(content=content)
    }


_PLANTERS: dict[str, Callable[[Random], Planted]] = {
    "cache": _cache,
    "rotated_log": _rotated_log,
    "live_log": _live_log,
    "records": _records,
    "duplicates": _duplicates,
    "read_only": _read_only,
    "offload": _offload,
    "held_open": _held_open,
    "document": _document,
    "look_alike": _look_alike,
}


def plant_decoys(host: Host, rng: Random) -> None:
    plant(host, "look_alike", rng)
    if rng.random() < 0.5:
        plant(host, "document", rng)


def plant(host: Host, kind: str, rng: Random) -> None:
    """Add an item of a niche, or a decoy, if it finds a name that nothing is using."""
    for _ in range(20):
        item, nodes = _PLANTERS[kind](rng)
        if not _in_the_way(host, item):
            # Whatever modes the agent left on them, the folders above it must be usable.
            above = {str(folder) for path in item.paths for folder in PurePosixPath(path).parents}
            host.nodes = {path: node for path, node in host.nodes.items() if path not in above}
            host.nodes.update(nodes)
            host.items.append(item)
            return


def _in_the_way(host: Host, item: Item) -> bool:
    return any(
        item.covers(path)
        or (node.kind != "directory" and any(own.startswith(f"{path}/") for own in item.paths))
        for path, node in host.nodes.items()
    )
