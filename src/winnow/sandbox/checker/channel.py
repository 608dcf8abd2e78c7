"""The pipe between the tests and the code, over which each can use the other's objects.

Messages are JSON. Plain data is copied, and a change to an argument is copied back. Any other
object stays where it is, and the other process gets a proxy for it.
"""

import io
import json
import operator
import sys
import types
from _thread import RLock
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import IO, Any, NoReturn

from . import values
from .attributes import WatchedAttributes
from .proxies import OPERATIONS, Proxies, new_error, new_instance, special_methods

GONE = "the code could not be loaded, or it exited"
_HARMLESS = ("__name__", "__qualname__", "__doc__")
_KINDS_OF_FIELD = ("_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR")
_REVEALING = (types.FrameType, types.CodeType, types.ModuleType)


class _Containers(list[Any]):
    """The mutable containers of one call. Both processes number them in the same order."""

    def __init__(self) -> None:
        self.numbers: dict[int, int] = {}

    def add(self, container: Any) -> None:
        self.numbers[id(container)] = len(self)
        self.append(container)


class Channel:
    """One end of the pipe. `give_up` ends this process, so that no test can catch the failure."""

    def __init__(
        self,
        incoming: IO[bytes],
        outgoing: IO[bytes],
        untrusted: bool,
        give_up: Callable[[str], NoReturn],
    ) -> None:
        self._incoming, self._outgoing, self._give_up = incoming, outgoing, give_up
        self.untrusted, self.remark, self.requests = untrusted, "", 0
        self.printed = io.StringIO(), io.StringIO()  # output and errors, sent with each message
        self._lock, self._proxies = RLock(), Proxies(self)
        self._attributes = WatchedAttributes()
        self._lent: dict[int, Any] = {}  # this process's objects, by their ids
        self._borrowed: dict[int, Any] = {}  # proxies, by the peer's ids
        self._handles: dict[int, int] = {}  # the peer's ids, by those of the proxies

    def owns(self, value: Any) -> bool:
        return id(value) in self._handles

    def ask(self, operation: str, target: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """Have the peer apply an operation to the object that `target` stands for."""
        with self._lock:
            self._pass_on_changes()
            self.requests += 1
            containers = _Containers()
            encoded = self._encode_all([keywords, *arguments], containers)
            self._send([operation, self._handles[id(target)], encoded])
            result = self._wait_for_result(containers)
            if operation == "getattr":
                self._attributes.watch(target, arguments[0], result)
            return result

    def _pass_on_changes(self) -> None:
        for change in self._attributes.changed():
            self.ask("refill_attribute", *change)

    def offer(self, function: Callable[..., Any]) -> None:
        """Give the peer its first object, and answer its requests for as long as it lives."""
        self._send(["return", [], self._encode(function, _Containers())])
        self.accept()

    def accept(self) -> Any:
        """Wait for the object that the peer offers."""
        return self._wait_for_result(_Containers())

    def _wait_for_result(self, containers: _Containers) -> Any:
        try:
            while (message := self._receive())[0] not in ("return", "raise"):
                self._answer(*message)
            ending, changes, encoded = message
            for number, items in changes:
                values.refill(containers[number], self._decode_all(items, containers))
            result = self._decode(encoded, containers)
        except Exception as error:
            self._give_up(f"the code's result could not be read: {type(error).__name__}")
        if ending == "raise":
            raise result
        return result

    def _answer(self, operation: str, handle: int, encoded: list[Any]) -> None:
        containers = _Containers()
        keywords, *arguments = self._decode_all(encoded, containers)
        before = list(map(values.contents, containers))
        try:
            ending, result = "return", self._apply(operation, handle, arguments, keywords)
            self._pass_on_changes()
        except Exception as error:
            ending, result = "raise", error
        changes = []
        for number, old in enumerate(before):
            new = values.contents(containers[number])
            if len(new) != len(old) or any(map(operator.is_not, new, old)):
                changes.append([number, self._encode_all(new, containers)])
        self._send([ending, changes, self._encode(result, containers)])

    def _apply(self, operation: str, handle: int, arguments: list[Any], keywords: Any) -> Any:
        target = self._lent[handle]
        if operation == "await":
            return _event_loop().run_until_complete(target)
        if self.untrusted and operation == "plain_value":  # only the tests may ask for that
            raise TypeError(operation)
        if self.untrusted and operation in ("getattr", "setattr", "delattr"):
            name = str.__str__(arguments[0])  # `__globals__` and the like would show the tests
            if name.startswith("__") and name not in _HARMLESS:
                raise AttributeError(name)
        return OPERATIONS[operation](target, *arguments, **keywords)

    def _send(self, message: list[Any]) -> None:
        printed = [stream.getvalue() for stream in self.printed]
        for stream in self.printed:
            stream.truncate(stream.seek(0))
        try:
            self._outgoing.write(_with_any_digits(json.dumps, [printed, message]).encode() + b"\n")
            self._outgoing.flush()
        except OSError:
            self._give_up(GONE)

    def _receive(self) -> Any:
        (output, errors), message = _with_any_digits(
            json.loads, self._incoming.readline() or self._give_up(GONE)
        )
        for text, stream in ((output, sys.stdout), (errors, sys.stderr)):
            if text:
                stream.write(text)
        return message

    def _encode_all(self, items: list[Any], containers: _Containers) -> list[Any]:
        return [it if type(it) in values.ATOMS else self._encode(it, containers) for it in items]

    def _decode_all(self, items: list[Any], containers: _Containers) -> list[Any]:
        return [it if type(it) in values.ATOMS else self._decode(it, containers) for it in items]

    def _encode(self, value: Any, containers: _Containers) -> Any:
        kind = type(value)
        if kind in values.ATOMS:
            return value
        if self.owns(value):
            return ["yours", self._handles[id(value)]]
        if id(value) in containers.numbers:
            return ["again", containers.numbers[id(value)]]
        name = values.name_of(kind)
        if name == "dataclasses._FIELD_BASE":  # `asdict` and `fields` tell these by identity
            return ["field", value.name]
        if name not in values.ARGUMENTS:
            return self._encode_object(value, containers)
        arguments = self._encode_all(values.ARGUMENTS[name](value), containers)
        if name not in values.CONTAINERS:
            return ["copy", name, arguments]
        containers.add(value)
        return ["copy", name, arguments, self._encode_all(values.contents(value), containers)]

    def _encode_object(self, value: Any, containers: _Containers) -> Any:
        kind = type(value)
        if kind is types.TracebackType or (self.untrusted and isinstance(value, _REVEALING)):
            return None
        self._lent[id(value)] = value
        if isinstance(value, type):
            bases = [self._encode(it, containers) for it in value.__bases__ if it is not object]
            return ["class", id(value), values.name_of(value), bases, special_methods(value)]
        if hasattr(kind, "__await__") and kind.__module__ == "builtins":
            return ["coroutine", id(value)]
        held = value.args if isinstance(value, Exception) else None
        held = values.as_builtin(value) if isinstance(value, values.IMMUTABLE_BASES) else held
        return ["object", id(value), *self._encode_all([kind, held], containers)]

    def _decode(self, encoded: Any, containers: _Containers) -> Any:
        match encoded:
            case ["copy", name, arguments, *items] if name in values.ARGUMENTS:
                value = values.shared_class(name)(*self._decode_all(arguments, containers))
                if name in values.CONTAINERS:
                    containers.add(value)
                    values.refill(value, self._decode_all(items[0], containers))
                return value
            case ["field", name] if name in _KINDS_OF_FIELD:
                return getattr(import_module("dataclasses"), name)
            case ["yours", handle]:
                return self._lent[handle]
            case ["again", number]:
                return containers[number]
            case ["class", handle, name, bases, supported]:
                if known := self._borrowed.get(handle) or values.shared_class(name):
                    return known
                bases = self._decode_all(bases, containers)
                return self._borrow(handle, self._proxies.new_class(name, bases, supported))
            case ["object", handle, *parts]:
                kind, held = self._decode_all(parts, containers)
                if handle in self._borrowed:
                    return self._borrowed[handle]
                if self.owns(kind):
                    return self._borrow(handle, new_instance(kind, held))
                return new_error(values.shared_class(values.name_of(kind)), held)
            case ["coroutine", handle]:
                return self._awaited(self._borrow(handle, object()))
        if type(encoded) not in values.ATOMS:
            raise ValueError(encoded)
        return encoded

    def _borrow(self, handle: int, proxy: Any) -> Any:
        proxy = self._borrowed.setdefault(handle, proxy)
        self._handles[id(proxy)] = handle
        return proxy

    async def _awaited(self, coroutine: object) -> Any:
        return self.ask("await", coroutine)


@cache
def _event_loop() -> Any:
    return import_module("asyncio").new_event_loop()


def _with_any_digits(convert: Callable[[Any], Any], value: Any) -> Any:
    """Lift Python's limit on the digits of an integer, for the conversion alone."""
    limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        return convert(value)
    finally:
        sys.set_int_max_str_digits(limit)
