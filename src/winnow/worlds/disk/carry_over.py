"""Point an old reply at another host's items, so that its strategy is tried and not its names."""

import re
from collections.abc import Sequence

from winnow.worlds.disk.host import Host, Item


def carry_over(replies: Sequence[str], old: Host, new: Host) -> Sequence[str] | None:
    """Rename each item to one of its niche on the new host. A pattern such as `*.1` is kept."""
    free = [item for item in new.items if not item.spent]
    named = [
        item
        for item in old.items
        if item.niche and any(_naming(_names(item)).search(reply) for reply in replies)
    ]
    renamed: dict[str, str] = {}
    for item in named:
        if counterpart := next((other for other in free if other.niche == item.niche), None):
            free.remove(counterpart)
            renamed |= zip(_names(item), _names(counterpart), strict=False)
    if not renamed:
        return None if named else replies
    return [_naming(list(renamed)).sub(lambda path: renamed[path[0]], reply) for reply in replies]


def _names(item: Item) -> list[str]:
    return [item.holder, *item.paths] if item.holder else item.paths


def _naming(paths: Sequence[str]) -> re.Pattern[str]:
    longest_first = sorted(paths, key=len, reverse=True)
    return re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, longest_first))})(?![\w.-])")
