"""The types whose values are copied between the two processes, and how each is taken apart.

A value is always rebuilt by the receiver's own copy of the standard library, so it compares
honestly whatever the sender has done to its classes.
"""

import sys
from collections import UserList, UserString
from collections.abc import Callable, Mapping, Set
from importlib import import_module
from typing import Any

ATOMS = frozenset({type(None), bool, int, float, str})  # JSON holds these as they are
IMMUTABLE_BASES: tuple[Any, ...] = (int, float, str, bytes, tuple, frozenset)
_STANDS_FOR: Any = ((Mapping, dict), (Set, set), (list | UserList, list), (UserString, str))
CONTAINERS = {"builtins.list", "builtins.set", "builtins.bytearray", "collections.deque"}
CONTAINERS |= {f"collections.{name}" for name in ("Counter", "OrderedDict", "defaultdict")}
CONTAINERS |= {"builtins.dict"}


def _attributes(names: str) -> Callable[[Any], list[Any]]:
    return lambda value: [getattr(value, name) for name in names.split()]


# What gives the arguments from which each type builds an equal value, or an empty container.
ARGUMENTS: dict[str, Callable[[Any], list[Any]]] = {
    **dict.fromkeys(CONTAINERS, _attributes("")),
    "collections.deque": lambda value: [(), value.maxlen],
    "collections.defaultdict": _attributes("default_factory"),
    "builtins.tuple": lambda value: [list(value)],
    "builtins.frozenset": lambda value: [list(value)],
    "builtins.bytes": lambda value: [value.decode("latin-1"), "latin-1"],
    "builtins.complex": _attributes("real imag"),
    "builtins.range": _attributes("start stop step"),
    "builtins.slice": _attributes("start stop step"),
    "array.array": lambda value: [value.typecode, value.tolist()],
    "datetime.date": _attributes("year month day"),
    "datetime.time": _attributes("hour minute second microsecond tzinfo"),
    "datetime.datetime": _attributes("year month day hour minute second microsecond tzinfo"),
    "datetime.timedelta": _attributes("days seconds microseconds"),
    "datetime.timezone": lambda value: list(value.__getinitargs__()),
    "zoneinfo.ZoneInfo": _attributes("key"),
    "fractions.Fraction": _attributes("numerator denominator"),
    **dict.fromkeys(
        "decimal.Decimal uuid.UUID pathlib.PosixPath pathlib.PurePosixPath ipaddress.IPv4Address "
        "ipaddress.IPv6Address ipaddress.IPv4Network ipaddress.IPv6Network".split(),
        lambda value: [str(value)],
    ),
}
_COPIED = {*ARGUMENTS, *(f"builtins.{kind.__name__}" for kind in ATOMS)}


def name_of(kind: type) -> str:
    return f"{str(kind.__module__).partition('._')[0]}.{kind.__qualname__}"


def shared_class(name: str) -> Any:
    """Return this process's own class of that name, if the other process may name it, or None.

    Those are the copied types and the standard library's errors, but not unittest's, which skip.
    """
    module, _, attribute = name.rpartition(".")
    if name in _COPIED:
        return type(None) if attribute == "NoneType" else getattr(import_module(module), attribute)
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names and package not in ("unittest", "bdb"):
        found = getattr(sys.modules.get(module), attribute, None)
        return found if isinstance(found, type) and issubclass(found, Exception) else None
    return None


def contents(container: Any) -> list[Any]:
    """List a container's items. Those of a dictionary are its keys, and then its values."""
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def refill(container: Any, items: list[Any]) -> None:
    container.clear()
    if isinstance(container, dict):
        for key, value in zip(items, items[len(items) // 2 :], strict=False):
            container[key] = value
    elif isinstance(container, set):
        container.update(items)
    else:
        container.extend(items)


def as_builtin(value: Any) -> Any:
    """Return the builtin value that an object of another class stands for, or else None."""
    if isinstance(value, str):
        return str.__str__(value)
    for base in IMMUTABLE_BASES:
        if isinstance(value, base):
            return base(value)
    return next((base(value) for kind, base in _STANDS_FOR if isinstance(value, kind)), None)
