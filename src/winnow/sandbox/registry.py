"""Build the sandbox that the settings name."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from threading import Lock

from winnow.config import plugins
from winnow.config.settings import SandboxSettings
from winnow.sandbox.bubblewrap.backend import Bubblewrap
from winnow.sandbox.protocol import PLAIN, Entry, Extras, Machine, Sandbox


def sandbox_of(settings: SandboxSettings) -> Sandbox:
    if settings.kind == "docker":
        from winnow.sandbox.docker.backend import Docker

        return Docker(settings)
    sandbox: Sandbox = plugins.load(settings.kind, {"bubblewrap": Bubblewrap})(settings)
    return sandbox


class OnDemand:
    """A sandbox that is built at its first use, so that a world which runs no code needs none."""

    def __init__(self, settings: SandboxSettings) -> None:
        self._settings, self._lock = settings, Lock()
        self._sandbox: Sandbox | None = None

    def __repr__(self) -> str:
        return f"OnDemand({self._settings!r})"

    def boot(
        self, entries: Mapping[str, Entry], disk_bytes: int, home: str, extras: Extras = PLAIN
    ) -> AbstractContextManager[Machine]:
        with self._lock:
            self._sandbox = self._sandbox or sandbox_of(self._settings)
        return self._sandbox.boot(entries, disk_bytes, home, extras)
