"""One set of bubblewrap's namespaces, with its disk and its processes.

The root filesystem is a tmpfs of fixed size, and the only writable mount. The host keeps a handle
on it, so it can be read after the last process inside has died.
"""

import json
import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from winnow.config.settings import SandboxSettings
from winnow.errors import InfrastructureError
from winnow.sandbox.bubblewrap import seccomp
from winnow.sandbox.bubblewrap.processes import Processes
from winnow.sandbox.bubblewrap.toolbox import SYSTEM_PATH
from winnow.sandbox.commands import SHUT_DOWN, UNSENDABLE, encode_command
from winnow.sandbox.descriptors import kill, own, pipe, process_handle, readable, unnamed_file
from winnow.sandbox.disk_image import DiskReader, to_tar
from winnow.sandbox.protocol import CommandResult, Disk, Entry, Limit

_NOBODY = 65534
_POLL_SECONDS = 0.02
_BOOT_SECONDS = 60
_PROGRAM_FOLDERS = ("bin", "lib", "lib64")
_SYSTEM = frozenset(f"/{name}" for name in ("usr", "proc", "dev", *_PROGRAM_FOLDERS))

# Process 1. It unpacks the disk, then runs each command that arrives and reports its exit code.
_SUPERVISOR = """
exec {program}<&- 8<&{commands} {commands}<&- 9>&{codes} {codes}>&-
tar -xp --delay-directory-restore -C / && cd "$HOME" || exit
exec </dev/null
ulimit -u {processes} -v {memory_kb} -n 64 -c 0 -l 0 -i 64 || exit
trap : INT
echo 0 >&9
while IFS= read -r -d '' -u 8 command; do
    /usr/bin/bash -c -- "$command" 8<&- 9>&-
    echo $? >&9
done
"""


@dataclass(frozen=True)
class JailSpec:
    """What a jail holds. `programs` becomes /usr, and its processes inherit the `wires` (pipes)."""

    entries: Mapping[str, Entry]
    disk_bytes: int
    programs: Path
    hostname: str
    variables: Mapping[str, str]
    wires: Sequence[int] = ()
    folders: Mapping[str, Path] = field(default_factory=dict)


def _launcher(bwrap: int) -> list[str]:
    # By descriptor, since an unprivileged user may not be able to reach the folder it is in.
    command = [f"/proc/self/fd/{bwrap}"]
    if os.geteuid() != 0:
        return command
    # Root is exempt from the process limit even inside a user namespace.
    return ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups", *command]


def _isolation(spec: JailSpec) -> list[str]:
    options = "--unshare-all --unshare-user --disable-userns --uid 1000 --gid 1000 --cap-drop ALL"
    options += " --die-with-parent --new-session --as-pid-1 --clearenv"
    options += f" --size {spec.disk_bytes} --tmpfs /"
    options += " --proc /proc --remount-ro /proc --dev /dev --remount-ro /dev"
    arguments = [*options.split(), "--hostname", spec.hostname]
    arguments += ["--ro-bind", str(spec.programs), "/usr"]
    for name in _PROGRAM_FOLDERS:  # mounts, since links could be deleted
        arguments += ["--ro-bind-try", str(spec.programs / name), f"/{name}"]
    for mount, folder in spec.folders.items():
        arguments += ["--ro-bind", str(folder), mount]
    for variable in {"PATH": "/usr/bin", "LC_ALL": "C", "TZ": "UTC", **spec.variables}.items():
        arguments += ["--setenv", *variable]
    return arguments


class Jail:
    """One running bubblewrap sandbox. It dies with the thread that made it."""

    def __init__(
        self, bwrap: str, spec: JailSpec, limits: SandboxSettings, cleanup: ExitStack
    ) -> None:
        self._limits, self._cleanup = limits, cleanup
        self._init: int | None = None  # a handle on process 1, whose death ends all the others
        info = self._launch(bwrap, spec)
        if not readable([self._codes], _BOOT_SECONDS) or not os.read(self._codes, 64):
            self.stop()
            reason = self._read_output().decode(errors="replace").strip()
            raise InfrastructureError(f"The sandbox did not start: {reason or 'it timed out'}")
        pid = json.loads(os.read(info, 4096))["child-pid"]
        self._init = process_handle(self._cleanup, pid)
        self._root = own(self._cleanup, os.open(f"/proc/{pid}/root", os.O_RDONLY))
        proc = own(self._cleanup, os.open("proc", os.O_RDONLY, dir_fd=self._root))
        self._cleanup.callback(self.stop)
        if os.fstat(proc).st_dev == Path("/proc").stat().st_dev:  # all that it lists get signals
            raise InfrastructureError("The sandbox did not start: it sees the host's processes.")
        self.processes = Processes(proc)
        self.mark_start()

    def _launch(self, bwrap: str, spec: JailSpec) -> int:
        with ExitStack() as inherited:
            commands, self._commands = pipe(inherited, self._cleanup)
            self._codes, codes = pipe(self._cleanup, inherited)
            self._output, output = pipe(self._cleanup, inherited)
            info, info_end = pipe(self._cleanup, inherited)
            rules = unnamed_file(inherited, seccomp.program())
            program = own(inherited, os.open(bwrap, os.O_RDONLY))
            os.set_blocking(self._output, False)
            if os.geteuid() == 0:  # or else the agent could not open /dev/stdout
                os.fchown(output, _NOBODY, _NOBODY)
            supervisor = _SUPERVISOR.format(
                commands=commands,
                codes=codes,
                program=program,
                processes=self._limits.processes,
                memory_kb=self._limits.memory_mb * 1024,
            )
            self._process = subprocess.Popen(
                [
                    *_launcher(program),
                    *_isolation(spec),
                    *("--seccomp", str(rules), "--info-fd", str(info_end)),
                    *("/usr/bin/bash", "-c", supervisor),
                ],
                stdin=unnamed_file(inherited, to_tar(spec.entries)),
                stdout=output,
                stderr=output,
                pass_fds=(commands, codes, rules, info_end, program, *spec.wires),
                env={"PATH": SYSTEM_PATH},
            )
        return info

    def mark_start(self) -> None:
        self._at_start = os.fstatvfs(self._root)

    def run(self, command: str, peers: Sequence["Jail"] = ()) -> CommandResult:
        """Run a command. The peers run for as long as it does, under the same limits."""
        if self._process.returncode is not None:
            return SHUT_DOWN
        if (encoded := encode_command(command)) is None:
            return UNSENDABLE
        jails = [self, *peers]
        for jail in jails:
            jail.processes.thaw()
        with suppress(BrokenPipeError):  # the missing exit code is noticed below
            os.write(self._commands, encoded)
        output, code, limit = self._watch(jails)
        if not limit and not all(jail.processes.freeze(self._limits.seconds) for jail in jails):
            limit = "time"
        if limit := limit or next(filter(None, map(Jail._limit_passed, jails)), None):
            for jail in jails:
                jail.stop()
        text = output[: self._limits.output_kb * 1024].decode(errors="replace")
        return CommandResult(text, None if limit else code, limit)

    def _watch(self, jails: Sequence["Jail"]) -> tuple[bytes, int | None, Limit | None]:
        started = polled = time.monotonic()
        output, code = b"", None
        while code is None:
            if self._codes in readable([self._codes, self._output], _POLL_SECONDS):
                code = self._read_code()
            output += self._read_output()
            now = time.monotonic()
            if len(output) > self._limits.output_kb * 1024:
                return output, code, "output"
            if now - polled >= _POLL_SECONDS:
                polled = now
                if limit := next(filter(None, map(Jail._limit_passed, jails)), None):
                    return output, code, limit
            if code is None and now - started > self._limits.seconds:
                return output, code, "time"
        return output, code, None

    def _limit_passed(self) -> Limit | None:
        if self._at_start.f_ffree - os.fstatvfs(self._root).f_ffree > self._limits.files:
            return "files"
        return "memory" if self.processes.resident_bytes() > self._limits.memory_mb << 20 else None

    def _read_code(self) -> int:
        line = os.read(self._codes, 64)
        if not line:
            raise InfrastructureError("The sandbox died while a command ran.")
        return int(line) if line.strip().isdigit() else 255

    def _read_output(self) -> bytes:
        try:
            return os.read(self._output, 1 << 20)
        except BlockingIOError:
            return b""

    def stop(self) -> None:
        if self._init is None:
            self._process.kill()
        else:
            with suppress(ProcessLookupError):
                kill(self._init)
        # bwrap outlives process 1, which the kernel holds until its namespace is empty.
        self._process.wait()

    def finish(self) -> Disk:
        self.stop()
        now = os.fstatvfs(self._root)
        os.fchmod(self._root, 0o755)
        known = self._at_start.f_files - self._at_start.f_ffree
        reader = DiskReader(_SYSTEM, known + self._limits.files)
        reader.read(self._root)
        freed = (now.f_bfree - self._at_start.f_bfree) * now.f_frsize
        return Disk(reader.entries, freed, reader.complete)
