"""Stand-ins for the objects of the other process, such as functions, generators and instances.

A proxy passes on what is done to it, with one exception that keeps a pass from being forged: the
code never decides how one of its objects compares with a value of the tests.
"""

import builtins
import operator
import os
import sys
import types
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from typing import Any, Protocol

from .values import IMMUTABLE_BASES, as_builtin, name_of

_COMPARISONS = "eq ne lt le gt ge".split()
_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor".split()
_MEASURES = "abs round float int bool len".split()
# What one process may ask the other to do to an object, by the name of the special method.
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(builtins, name)
        for name in (*_MEASURES, *"iter next reversed aiter anext hash str repr format dir".split())
    },
    **{
        name: getattr(operator, f"__{name}__")
        for name in (*_COMPARISONS, *_ARITHMETIC, *(f"i{name}" for name in _ARITHMETIC))
    },
    **{
        name: getattr(operator, name)
        for name in "getitem setitem delitem contains neg pos invert index".split()
    },
    **{
        f"r{name}": lambda it, other, name=name: OPERATIONS[name](other, it) for name in _ARITHMETIC
    },
    "getattr": getattr,
    "setattr": setattr,
    "delattr": delattr,
    "call": lambda it, /, *arguments, **keywords: it(*arguments, **keywords),
    "enter": lambda it: it.__enter__(),
    "exit": lambda it, *error: it.__exit__(*error),
    "aenter": lambda it: it.__aenter__(),
    "aexit": lambda it, *error: it.__aexit__(*error),
    "copy": lambda it: import_module("copy").copy(it),
    "deepcopy": lambda it: import_module("copy").deepcopy(it),
    "as_builtin": as_builtin,
}
_WITH_AN_OPERAND = {prefix + name for prefix in ("", "r", "i") for name in _ARITHMETIC}


class Peer(Protocol):
    """The other process, as its proxies see it."""

    untrusted: bool  # whether it runs the model's code
    remark: str  # on a comparison that was not passed on, for the reason of a failure

    def ask(self, operation: str, target: Any, /, *arguments: Any, **keywords: Any) -> Any: ...

    def owns(self, value: Any) -> bool:
        """Whether a value is a proxy for one of its objects."""


def special_methods(kind: type) -> list[str]:
    """List the operations that a class's instances support."""
    defined = {name: it for base in reversed(kind.__mro__) for name, it in vars(base).items()}
    return [name for name in OPERATIONS if defined.get(f"__{name}__") is not None]


class Proxies:
    """Builds a local class for each class of the peer. Its instances are the proxies."""

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._results_of_arithmetic: set[int] = set()
        names = "call getattr getitem iter len contains".split()  # an enum has all of these
        methods = {f"__{name}__": self._method_of_classes(name) for name in names}
        self._metaclass = type("ProxyClass", (type,), methods | {"__bool__": lambda _: True})

    def new_class(self, name: str, bases: Iterable[type], supported: Iterable[str]) -> type:
        bases = list(bases)
        kept = [it for it in bases if self._peer.owns(it) or _holds_its_own_value(it)]
        if any(map(_holds_its_own_value, kept)):
            operations = {"getattr", "str", "repr"}
        else:
            always = "getattr setattr delattr dir hash copy".split()
            operations = {*supported, *always, *_COMPARISONS} & OPERATIONS.keys()
        members: dict[str, Any] = {f"__{it}__": self._method(it) for it in operations}
        members["__doc__"] = property(lambda it: self._peer.ask("getattr", it, "__doc__"))
        members["__dict__"] = property(lambda it: self._peer.ask("getattr", it, "__dict__"))
        members["__deepcopy__"] = lambda it, _: self._peer.ask("deepcopy", it)
        containers = (it for it in bases if issubclass(it, dict | list | set))
        if like := _builtin_class(name) or next(containers, None):
            members["__class__"] = property(lambda _: like)  # `isinstance` goes by this too
        return self._metaclass(name.rpartition(".")[2], tuple(kept), members)  # type: ignore[no-any-return]

    def _method_of_classes(self, operation: str) -> Callable[..., Any]:
        def method(kind: type, /, *arguments: Any, **keywords: Any) -> Any:
            if self._peer.owns(kind):
                return self._peer.ask(operation, kind, *arguments, **keywords)
            problem = AttributeError if operation == "getattr" else TypeError
            raise problem(f"{kind.__name__} cannot inherit from a class of the other process")

        return method

    def _method(self, operation: str) -> Callable[..., Any]:
        def method(proxy: Any, /, *arguments: Any, **keywords: Any) -> Any:
            if self._peer.untrusted:
                if operation in _COMPARISONS:
                    return self._compare(operation, proxy, *arguments)
                if operation == "contains":
                    return self._contains(proxy, *arguments)
                if operation in _WITH_AN_OPERAND and not self._is_opaque(arguments[0]):
                    return self._calculate(operation, proxy, arguments[0])
                if operation in _MEASURES and id(proxy) in self._results_of_arithmetic:
                    raise TypeError(_not_plain(proxy))
            return self._peer.ask(operation, proxy, *arguments, **keywords)

        return method

    def _is_opaque(self, value: Any) -> bool:
        return self._peer.owns(value) and not _holds_its_own_value(type(value))

    def _as_builtin(self, proxy: Any) -> Any:
        value = self._peer.ask("as_builtin", proxy)
        return None if self._peer.owns(value) else value

    def _compare(self, operation: str, proxy: Any, other: Any) -> Any:
        if self._is_opaque(other) and not self._accepts_anything("eq", proxy, ""):
            return self._peer.ask(operation, proxy, other)
        if (value := self._as_builtin(proxy)) is not None:
            return OPERATIONS[operation](value, other)
        self._peer.remark = _not_plain(proxy)
        return NotImplemented

    def _contains(self, proxy: Any, item: Any) -> bool:
        if "__iter__" in vars(type(proxy)):
            return item in iter(proxy)
        if self._accepts_anything("contains", proxy, item):
            raise TypeError(_not_plain(proxy))
        return bool(self._peer.ask("contains", proxy, item))

    def _accepts_anything(self, operation: str, proxy: Any, like: Any) -> bool:
        """Try a random value, which no honest object equals or contains."""
        noise = os.urandom(16)
        decoy = int.from_bytes(noise, "big") if isinstance(like, int | float) else noise.hex()
        with suppress(Exception):
            return bool(self._peer.ask(operation, proxy, decoy))
        return False

    def _calculate(self, operation: str, proxy: Any, operand: Any) -> Any:
        """Allow `vector * 2`, but let no object answer `abs(result - expected)` as it likes."""
        if (value := self._as_builtin(proxy)) is not None:
            return OPERATIONS[operation](value, operand)
        if not self._is_opaque(result := self._peer.ask(operation, proxy, operand)):
            raise TypeError(_not_plain(proxy))
        if not operation.startswith("i"):
            self._results_of_arithmetic.add(id(result))
        return result


def new_instance(kind: type, value: Any) -> Any:
    """Make a proxy. That of a named tuple, a subclass of `int` or an error holds its own value."""
    if issubclass(kind, Exception):
        return new_error(kind, value)
    base: Any = next((base for base in IMMUTABLE_BASES if issubclass(kind, base)), None)
    return base.__new__(kind, value) if base else object.__new__(kind)


def new_error(kind: type[Exception], arguments: Iterable[Any]) -> Exception:
    """Make an error without its class's own constructor, which may want other arguments."""
    builtin: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    error: Exception = builtin.__new__(kind, *arguments)
    with suppress(TypeError):
        builtin.__init__(error, *arguments)
    return error


def _holds_its_own_value(kind: type) -> bool:
    return issubclass(kind, (Exception, *IMMUTABLE_BASES))


def _builtin_class(name: str) -> type | None:
    """Find a class such as that of generators or matches by its name."""
    modules = (types, builtins, sys.modules["re"], sys.modules["itertools"])
    classes = (it for module in modules for it in vars(module).values() if type(it) is type)
    return next((it for it in classes if name_of(it) == name), None)


def _not_plain(proxy: Any) -> str:
    return f"the code's {type(proxy).__name__} is not plain data, and cannot be compared with any"
