"""The bubblewrap sandbox.

It does not stop an exploit of the kernel, which it shares with the host, and it does not hide the
hardware facts in /proc. Total memory and the number of files are polled, so a command can pass
those two limits for some milliseconds; the kernel enforces the rest.

A peer is a jail of its own. No jail may open a socket, so its `ssh` is a script that uses pipes.
"""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from winnow.config.settings import SandboxSettings
from winnow.errors import InfrastructureError, WinnowError
from winnow.sandbox.bubblewrap.jail import Jail, JailSpec
from winnow.sandbox.bubblewrap.toolbox import toolbox
from winnow.sandbox.commands import hold_open, run_trial
from winnow.sandbox.descriptors import pipe, raise_open_file_limit
from winnow.sandbox.protocol import PLAIN, CommandResult, Disk, Entry, Extras, Peer

_NOT_INSTALLED = """\
The sandbox needs bubblewrap 0.8 or newer on Linux, and `bwrap` is not on the PATH.
Install it in one of these ways, then run again:
  sudo apt-get install bubblewrap
  conda install -c conda-forge bubblewrap
winnow never runs a model's commands outside the sandbox."""

_WILL_NOT_START = """\
{error}
If that names an unknown option, install bubblewrap 0.8 or newer.
Otherwise user namespaces are probably barred, and an administrator can allow them:
  Ubuntu 24.04 and later:  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
  Debian:                  sudo sysctl kernel.unprivileged_userns_clone=1
  any Linux:               sudo sysctl user.max_user_namespaces=15000
  inside Docker:           add --security-opt seccomp=unconfined --security-opt apparmor=unconfined
                           --security-opt systempaths=unconfined
winnow never runs a model's commands outside the sandbox."""


class Bubblewrap:
    """The bubblewrap backend. Creating one checks, by a real launch, that it works on this host."""

    def __init__(self, settings: SandboxSettings) -> None:
        self._settings = settings
        self._bwrap = shutil.which("bwrap") or ""
        if not self._bwrap or sys.platform != "linux":
            raise WinnowError(_NOT_INSTALLED)
        raise_open_file_limit()
        try:
            run_trial(self)
        except InfrastructureError as error:
            raise WinnowError(_WILL_NOT_START.format(error=error)) from None

    @contextmanager
    def boot(
        self, entries: Mapping[str, Entry], disk_bytes: int, home: str, extras: Extras = PLAIN
    ) -> Iterator["_Machine"]:
        spec = JailSpec(
            entries,
            disk_bytes,
            toolbox(extras.python),
            "host",
            {"HOME": home},
            folders=extras.folders,
        )
        with ExitStack() as cleanup:
            try:
                machine = self._start(spec, extras, cleanup)
            except OSError as error:
                raise InfrastructureError(f"The sandbox did not start: {error}") from error
            yield machine

    def _start(self, spec: JailSpec, extras: Extras, cleanup: ExitStack) -> "_Machine":
        with ExitStack() as wiring:
            peers, wires = {}, {}
            for name, peer in extras.peers.items():
                peers[name], wires[name] = self._start_peer(name, peer, spec, wiring, cleanup)
            if wires:
                routes = " ".join(",".join(map(str, [n, *ends])) for n, ends in wires.items())
                inherited = [end for ends in wires.values() for end in ends]
                variables = {**spec.variables, "PEERS": routes}
                spec = replace(spec, variables=variables, wires=inherited)
            jail = Jail(self._bwrap, spec, self._settings, cleanup)
        return _Machine(jail, peers, extras.held)

    def _start_peer(
        self, name: str, peer: Peer, like: JailSpec, wiring: ExitStack, cleanup: ExitStack
    ) -> tuple[Jail, list[int]]:
        """Start a peer. Return its jail and the pipes of `ssh`: requests, answers and a lock."""
        (heard, asked), (answered, told), (take, give) = (pipe(wiring, wiring) for _ in range(3))
        os.write(give, b".")
        spec = JailSpec(peer.entries, peer.disk_bytes, like.programs, name, like.variables)
        jail = Jail(self._bwrap, replace(spec, wires=(heard, told)), self._settings, cleanup)
        if (started := jail.run(f"sshd {heard} {told} &>/dev/null &")).exit_code != 0:
            raise InfrastructureError(f"The peer {name} did not start: {started}")
        return jail, [asked, answered, take, give]


class _Machine:
    def __init__(self, jail: Jail, peers: Mapping[str, Jail], held: Mapping[str, str]) -> None:
        self._jail, self._peers = jail, peers
        self._holders = hold_open(self, held)
        jail.mark_start()

    def run(self, command: str) -> CommandResult:
        return self._jail.run(command, list(self._peers.values()))

    def finish(self) -> Disk:
        held = {path: self._jail.processes.bytes_held(pid) for path, pid in self._holders.items()}
        disk = self._jail.finish()
        peers = {name: jail.finish() for name, jail in self._peers.items()}
        freed = disk.freed_bytes - sum(held.values())
        return replace(disk, freed_bytes=freed, held=held, peers=peers)
