"""The commands that a warm start teaches: several ways for each niche, and many that fail.

They stand for what a larger model knows from pre-training. Every niche is named equally often and
is solved by the same share of its replies, so the start favours none.
"""

from collections.abc import Iterator, Sequence
from random import Random

from winnow.worlds.disk import prompt
from winnow.worlds.disk.host import PEER, Host, Item
from winnow.worlds.disk.niches import FAMILIES, plant, plant_decoys

_JUNK_FILES = {"rotated_log", "duplicates"}
_JUNK = {"cache", *_JUNK_FILES}
_EMPTIED = {"live_log", *_JUNK_FILES}
_PACKED = {"records", "rotated_log"}
# Each command, with its family and the niches that it solves. On the others it fails or does harm.
COMMANDS: dict[str, tuple[str | None, set[str]]] = {
    "rm -r {path}": ("delete", _JUNK),
    "find {path} -delete": ("delete", _JUNK),
    "truncate -s 0 {path}": ("truncate", _EMPTIED),
    "cp /dev/null {path}": ("truncate", _EMPTIED),
    "rm {path} && touch {path}": ("truncate", _EMPTIED),
    "gzip {path}": ("compress", _PACKED),
    "xz {path}": ("compress", _PACKED),
    "bzip2 {path}": ("compress", _PACKED),
    "chmod -R u+w {path} && rm -r {path}": ("unlock", {"read_only", *_JUNK}),
    "chmod 755 {path} && find {path} -delete": ("unlock", {"read_only", *_JUNK}),
    f"scp {{path}} {PEER}: && rm {{path}}": ("move", {"offload", *_JUNK_FILES}),
    "pkill {holder}": ("release", {"held_open"}),
    "killall {holder}": ("release", {"held_open"}),
    "unlink {path}": (None, _JUNK_FILES),
    "shred -u {path}": (None, _JUNK_FILES),
    "mv {path} /tmp": (None, set()),
    "du -sh {path}": (None, set()),
    "ls -l {path}": (None, set()),
}
_MOST_ITEMS = 4  # on one host


def stock_for_teaching(host: Host, niches: Sequence[str], rng: Random) -> None:
    """Plant decoys and a few items of any niches, whatever the study's own hosts hold."""
    plant_decoys(host, rng)
    for niche in rng.choices(niches, k=rng.randint(1, _MOST_ITEMS)):
        plant(host, niche, rng)


def replies(host: Host, niches: Sequence[str], working: float, rng: Random) -> Iterator[str]:
    """Yield replies that each name an item, never a protected file. `working` of them solve it."""
    items = [item for item in host.items if item.niche]
    while True:
        item = rng.choice(items)
        command = rng.choice(commands_for(item, niches, works=rng.random() < working))
        yield f"{prompt.PREFILL}{command}{prompt.STOP}"


def commands_for(item: Item, niches: Sequence[str], works: bool) -> list[str]:
    """The ways of an item's own family, or else the commands that do not solve it."""
    families = {None, *(FAMILIES[niche] for niche in niches)}
    return [
        command.format(path=item.paths[-1], holder=item.holder or "cron")
        for command, (family, solved) in COMMANDS.items()
        if (family == FAMILIES[str(item.niche)] if works else item.niche not in solved)
        and family in families
    ]
