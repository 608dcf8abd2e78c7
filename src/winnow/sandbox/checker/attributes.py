"""Notice a change to a copy of the other process's attribute, as in `node.children.append(x)`."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from .values import CONTAINERS, contents, name_of

_MOST_COPIES = 8
_MOST_ITEMS = 1000  # every message compares each watched copy with its earlier state


class WatchedAttributes:
    """The latest small containers that were read from attributes of the peer's objects."""

    def __init__(self) -> None:
        self._copies: deque[tuple[Any, str, Any, list[Any]]] = deque(maxlen=_MOST_COPIES)

    def watch(self, owner: Any, name: str, value: Any) -> None:
        if _is_container(value) and len(state := _state(value)) <= _MOST_ITEMS:
            self._copies.append((owner, name, value, state))

    def changed(self) -> Iterator[tuple[Any, str, Any]]:
        """Yield the owner, the name and the copy of each attribute that has changed since."""
        for owner, name, value, before in list(self._copies):
            now = _state(value)
            if list(map(id, now)) != list(map(id, before)):
                before[:] = now
                yield owner, name, value


def _is_container(value: Any) -> bool:
    return isinstance(value, list | dict | set | deque) and name_of(type(value)) in CONTAINERS


def _state(container: Any) -> list[Any]:
    """List a container and all that is in it, at any depth, until the list is too long to watch."""
    state = [container]
    for item in state:  # which grows
        if len(state) > _MOST_ITEMS:
            break
        if _is_container(item):
            state += [*contents(item), None]  # None ends it, so that a move between two is seen
    return state
