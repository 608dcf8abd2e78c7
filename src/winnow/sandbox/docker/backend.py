"""The Docker sandbox. Like bubblewrap, it shares the host's kernel.

A container's root cannot be a tmpfs. So a keeper, which runs nothing of the agent's, holds each
disk as a volume, and the disk's top folders are mounted from there into a host with a read-only
root. The keeper reads the disk once that host is gone.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from docker.types import DriverConfig, Mount

from winnow.config.settings import SandboxSettings
from winnow.errors import InfrastructureError, WinnowError
from winnow.sandbox.commands import SHUT_DOWN, UNSENDABLE, encode_command, hold_open, run_trial
from winnow.sandbox.descriptors import raise_open_file_limit
from winnow.sandbox.disk_image import USER, from_tar, to_tar
from winnow.sandbox.docker.engine import Console, Engine, engine_faults
from winnow.sandbox.protocol import PLAIN, CommandResult, Disk, Entry, Extras, Limit, Peer

_TRUSTED_SECONDS = 60  # seconds, for what is not the agent's doing
_HOST = "host"
_KEEPER = """
while IFS= read -r -d '' command; do
    bash -c "$command"
    echo "$0 $?"
done
"""
# It reports each command's exit code, and how many processes were killed for memory. The empty
# subshells use up the ids that the runtime may have taken, so that a rerun meets the same ones.
_SUPERVISOR = """
exec 8<&0 </dev/null 2>&1
ulimit -v {memory_kb} -n 64 -c 0 -l 0 -q 0 || exit
trap : {{1..8}} {{10..16}} {{24..31}}  # or `read -t` would let a signal end it
while ( ((BASHPID < 40)) ); do :; done
report() {{
    for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
        [ -r $file ] && while read -r key n; do [ $key = oom_kill ] && killed=$n; done <$file
    done
    echo "$0 $1 ${{killed:-0}}"
}}
report 0
while IFS= read -r -d '' -u 8 command; do
    kill -CONT -1 2>&-
    bash -c -- "$command" 8<&- &
    while kill -0 $! 2>&-; do
        read -t 0.005 -u 8
        (($? == 1)) && exit
    done 2>&-
    wait $!
    code=$?
    {pause}
    report $code
done
"""
_SERVE = """
/usr/sbin/sshd || exit
until (: </dev/tcp/127.0.0.1/22) 2>&-; do sleep 0.01; done
"""
# A process that was told to die is given the time.
_BYTES_HELD = """
for _ in {{1..200}}; do grep -qs '^State:.[RD]' /proc/{pid}/status || break; sleep 0.01; done
if [ -e /proc/{pid}/fd/3 ]; then stat -Lc %b /proc/{pid}/fd/3; else echo 0; fi
"""


class Docker:
    """The Docker backend. Creating one builds any missing image, and checks it by a real launch."""

    def __init__(self, settings: SandboxSettings) -> None:
        self._settings, self._engine = settings, Engine(settings.base_image)
        raise_open_file_limit()
        try:
            run_trial(self)
        except InfrastructureError as error:
            raise WinnowError(
                f"The sandbox did not start. {error}\nMend the engine, or set sandbox.kind to "
                "bubblewrap. winnow never runs a model's commands outside the sandbox."
            ) from None

    @contextmanager
    def boot(
        self, entries: Mapping[str, Entry], disk_bytes: int, home: str, extras: Extras = PLAIN
    ) -> Iterator["_Machine"]:
        disks = {**extras.peers, _HOST: Peer(entries, disk_bytes)}
        with ExitStack() as cleanup:
            with engine_faults():
                keeper = _Keeper(self._engine, disks, self._settings.files, cleanup)
                wiring: dict[str, Any] = {"network_mode": "none"}
                if extras.peers:
                    network, first = self._engine.network(cleanup)
                    wiring = {
                        "network": network,
                        "extra_hosts": {name: str(first + n) for n, name in enumerate(disks)},
                        "dns": ["127.0.0.1"],  # or the engine would look names up outside
                        "sysctls": {
                            "net.ipv4.ip_unprivileged_port_start": "0",
                            "net.ipv6.conf.all.disable_ipv6": "1",
                        },
                    }
                lent = [
                    Mount(mount, str(folder), "bind", read_only=True)
                    for mount, folder in extras.folders.items()
                ]
                hosts = {  # they get the network's addresses in this order
                    name: self._start(name, keeper.mounts(name) + lent, disk, home, wiring, cleanup)
                    for name, disk in disks.items()
                }
                machine = _Machine(hosts, keeper, self._settings, extras.held)
            yield machine

    def _start(
        self,
        name: str,
        mounts: list[Mount],
        disk: Peer,
        home: str,
        wiring: dict[str, Any],
        cleanup: ExitStack,
    ) -> Console:
        limits, pause = self._settings, "kill -STOP -1 2>&-" if name == _HOST else ""
        memory = (limits.memory_mb << 20) + disk.disk_bytes  # what it writes counts too
        console = self._engine.start(
            _SUPERVISOR.format(memory_kb=limits.memory_mb * 1024, pause=pause),
            cleanup,
            user=f"{USER}:{USER}",
            hostname=name,
            working_dir=home,
            environment={"HOME": home},
            mounts=mounts,
            mem_limit=memory,
            memswap_limit=memory,
            pids_limit=limits.processes,
            nano_cpus=10**9,
            **wiring,
        )
        _run_trusted(console, None)
        if name != _HOST:
            _run_trusted(console, _SERVE)
        return console


def _run_trusted(console: Console, command: str | None, data: bytes = b"") -> bytes:
    """Run a command of winnow's own and return its output. With None, await the start-up."""
    if command is not None:
        console.send(command.encode() + b"\0" + data)
    output, report, limit = console.read(_TRUSTED_SECONDS, 1 << 28)
    if report is None or report.split()[0] != b"0":
        said = output[-500:].decode(errors="replace")
        raise InfrastructureError(f"The container failed: {limit or said}")
    return output


class _Keeper:
    def __init__(
        self, engine: Engine, disks: Mapping[str, Peer], files: int, cleanup: ExitStack
    ) -> None:
        self._disks, self._files = disks, files
        self._console = engine.start(
            _KEEPER,
            cleanup,
            network_mode="none",
            cap_add=["CHOWN", "DAC_OVERRIDE", "FOWNER"],
            mounts=[self._volume(name) for name in disks],
        )
        for name, disk in disks.items():
            image = to_tar(disk.entries)
            unpack = f"head -c {len(image)} | tar -xpi --delay-directory-restore -C /disks/{name}"
            _run_trusted(self._console, unpack, image)
        self._console.container.reload()
        volumes = self._console.container.attrs["Mounts"]
        self._sources = {volume["Destination"]: volume["Source"] for volume in volumes}
        self.mark_start()

    def _volume(self, name: str) -> Mount:
        disk = self._disks[name]
        inodes = len(disk.entries) + self._files + 2  # room to pass the limit, and no more
        options = f"size={disk.disk_bytes},nr_inodes={inodes},nosuid,nodev"
        driver = DriverConfig("local", {"type": "tmpfs", "device": "tmpfs", "o": options})
        return Mount(f"/disks/{name}", None, no_copy=True, driver_config=driver)

    def mounts(self, name: str) -> list[Mount]:
        """List a disk's mounts. The image keeps its /etc. No link is mounted: it would lead out."""
        entries, source = self._disks[name].entries, self._sources[f"/disks/{name}"]
        tops = [p for p, e in entries.items() if p.count("/") == 1 and e.kind == "directory"]
        if "/etc" in tops:
            tops.remove("/etc")
            files = (path for path, entry in entries.items() if entry.kind == "file")
            tops += [path for path in files if path.rpartition("/")[0] == "/etc"]
        return [Mount(path, source + path, type="bind") for path in tops]

    def mark_start(self) -> None:
        self._at_start = self._free()

    def _free(self) -> dict[str, tuple[int, int]]:
        """Return each disk's free bytes and inodes."""
        folders = " ".join(f"/disks/{name}" for name in self._disks)
        lines = _run_trusted(self._console, f"stat -fc '%f %S %d' {folders}").splitlines()
        rows = (map(int, line.split()) for line in lines)
        return {name: (n * size, i) for name, (n, size, i) in zip(self._disks, rows, strict=True)}

    def too_many_files(self) -> bool:
        return any(self._at_start[n][1] - free[1] > self._files for n, free in self._free().items())

    def read(self, name: str) -> Disk:
        image = _run_trusted(self._console, f"tar -cS --sort=name -C /disks/{name} . 2>/dev/null")
        entries, complete = from_tar(image, len(self._disks[name].entries) + self._files)
        return Disk(entries, self._free()[name][0] - self._at_start[name][0], complete)


class _Machine:
    def __init__(
        self,
        hosts: Mapping[str, Console],
        keeper: _Keeper,
        limits: SandboxSettings,
        held: Mapping[str, str],
    ) -> None:
        self._hosts, self._keeper, self._limits = hosts, keeper, limits
        self._running = True
        self._holders = hold_open(self, held)
        keeper.mark_start()

    def run(self, command: str) -> CommandResult:
        if not self._running:
            return SHUT_DOWN
        if (encoded := encode_command(command)) is None:
            return UNSENDABLE
        with engine_faults():
            host = self._hosts[_HOST]
            host.send(encoded)
            output, report, limit = host.read(self._limits.seconds, self._limits.output_kb * 1024)
            code, *killed = [int(n) for n in (report or b"").split() if n.isdigit()] or [255]
            if limit := limit or self._limit_passed(any(killed)):
                self._stop()
        return CommandResult(output.decode(errors="replace"), None if limit else code, limit)

    def _limit_passed(self, killed: bool) -> Limit | None:
        return "memory" if killed else "files" if self._keeper.too_many_files() else None

    def _stop(self) -> None:
        if self._running:
            self._running = False
            for host in self._hosts.values():
                host.stop()

    def _bytes_held(self, pid: int) -> int:
        """Measure a held file, over a new stream that nothing of the agent's can write to."""
        if not self._running:
            return 0
        command = ["timeout", "-sKILL", "10", "bash", "-c", _BYTES_HELD.format(pid=pid)]
        code, output = self._hosts[_HOST].container.exec_run(command)
        if code != 0:
            raise InfrastructureError(f"A held file could not be measured: {output!r}")
        return 512 * int(output)

    def finish(self) -> Disk:
        with engine_faults():
            held = {path: self._bytes_held(pid) for path, pid in self._holders.items()}
            self._stop()
            disks = {name: self._keeper.read(name) for name in self._hosts}
        disk = disks.pop(_HOST)
        freed = disk.freed_bytes - sum(held.values())
        return replace(disk, freed_bytes=freed, held=held, peers=disks)
