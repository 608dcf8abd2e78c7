"""The bubblewrap sandbox.

It does not stop an exploit of the kernel, which it shares with the host, and it does not hide the
hardware facts in /proc. Total memory and the number of files are polled, so a command can pass
those two limits for some milliseconds; the kernel enforces the rest.

The root filesystem is a tmpfs of fixed size, and the only writable mount. The host keeps a handle
on it, so it can be read after the last process inside has died.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from winnow.config import SandboxSettings
from winnow.errors import InfrastructureError, WinnowError
from winnow.sandbox import seccomp
from winnow.sandbox.descriptors import kill, own, pipe, process_handle, readable, unnamed_file
from winnow.sandbox.disk_image import DiskReader, to_tar
from winnow.sandbox.protocol import CommandResult, Disk, Entry, Limit
from winnow.sandbox.toolbox import SYSTEM_PATH, toolbox

_NOBODY = 65534
_POLL_SECONDS = 0.02
_BOOT_SECONDS = 60
_MAX_COMMAND_BYTES = 60_000  # below a pipe's capacity, so that sending one cannot block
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
    """Creating one proves, by a real launch, that sandboxes start on this host."""

    def __init__(self, settings: SandboxSettings) -> None:
        self._settings = settings
        self._bwrap = shutil.which("bwrap") or ""
        if not self._bwrap or sys.platform != "linux":
            raise WinnowError(_NOT_INSTALLED)
        try:
            with self.boot({}, 1 << 20, "/") as machine:
                probe = machine.run("true | cat")
            if probe.exit_code != 0:
                raise InfrastructureError(f"A trial command failed in the sandbox: {probe}")
        except InfrastructureError as error:
            raise WinnowError(_WILL_NOT_START.format(error=error)) from None

    @contextmanager
    def boot(
        self, entries: Mapping[str, Entry], disk_bytes: int, home: str
    ) -> Iterator["_Machine"]:
        with ExitStack() as cleanup:
            machine = _Machine(self._settings, disk_bytes, cleanup)
            try:
                machine.start(self._bwrap, to_tar(entries), home)
            except OSError as error:
                raise InfrastructureError(f"The sandbox did not start: {error}") from error
            yield machine


def _launcher(bwrap: int) -> list[str]:
    # By descriptor, since an unprivileged user may not be able to reach the folder it is in.
    command = [f"/proc/self/fd/{bwrap}"]
    if os.geteuid() != 0:
        return command
    # Root is exempt from the process limit even inside a user namespace.
    return ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups", *command]


def _isolation(disk_bytes: int, home: str) -> list[str]:
    options = "--unshare-all --unshare-user --disable-userns --uid 1000 --gid 1000 --cap-drop ALL"
    options += " --die-with-parent --new-session --as-pid-1 --hostname host --clearenv"
    options += f" --size {disk_bytes} --tmpfs /"
    options += " --proc /proc --remount-ro /proc --dev /dev --remount-ro /dev"
    arguments = [*options.split(), "--ro-bind", str(toolbox()), "/usr"]
    for name in _PROGRAM_FOLDERS:  # mounts, since links could be deleted
        arguments += ["--ro-bind-try", str(toolbox() / name), f"/{name}"]
    for variable in {"PATH": "/usr/bin", "HOME": home, "LC_ALL": "C", "TZ": "UTC"}.items():
        arguments += ["--setenv", *variable]
    return arguments


class _Machine:
    def __init__(self, limits: SandboxSettings, disk_bytes: int, cleanup: ExitStack) -> None:
        self._limits, self._disk_bytes, self._cleanup = limits, disk_bytes, cleanup
        self._init: int | None = None  # a handle on process 1, whose death ends all the others

    def start(self, bwrap: str, image: bytes, home: str) -> None:
        info = self._launch(bwrap, image, home)
        if not readable([self._codes], _BOOT_SECONDS) or not os.read(self._codes, 64):
            self._stop()
            reason = self._read_output().decode(errors="replace").strip()
            raise InfrastructureError(f"The sandbox did not start: {reason or 'it timed out'}")
        pid = json.loads(os.read(info, 4096))["child-pid"]
        self._init = process_handle(self._cleanup, pid)
        self._root = own(self._cleanup, os.open(f"/proc/{pid}/root", os.O_RDONLY))
        self._proc = Path(f"/proc/{pid}/root/proc")
        self._cleanup.callback(self._stop)
        self._at_start = os.fstatvfs(self._root)

    def _launch(self, bwrap: str, image: bytes, home: str) -> int:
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
                    *_isolation(self._disk_bytes, home),
                    *("--seccomp", str(rules), "--info-fd", str(info_end)),
                    *("/usr/bin/bash", "-c", supervisor),
                ],
                stdin=unnamed_file(inherited, image),
                stdout=output,
                stderr=output,
                pass_fds=(commands, codes, rules, info_end, program),
                env={"PATH": SYSTEM_PATH},
            )
        return info

    def run(self, command: str) -> CommandResult:
        if self._process.returncode is not None:
            return CommandResult("The machine has shut down.", None)
        encoded = command.encode(errors="replace")
        if b"\0" in encoded or len(encoded) > _MAX_COMMAND_BYTES:
            return CommandResult("The command is too long, or holds a NUL byte.", 126)
        with suppress(BrokenPipeError):  # the missing exit code is noticed below
            os.write(self._commands, encoded + b"\0")
        output, code, limit = self._watch()
        if limit:
            self._stop()
        text = output[: self._limits.output_kb * 1024].decode(errors="replace")
        return CommandResult(text, None if limit else code, limit)

    def _watch(self) -> tuple[bytes, int | None, Limit | None]:
        started = polled = time.monotonic()
        output, code = b"", None
        while code is None:
            if self._codes in readable([self._codes, self._output], _POLL_SECONDS):
                code = self._read_code()
            output += self._read_output()
            now = time.monotonic()
            if len(output) > self._limits.output_kb * 1024:
                return output, code, "output"
            if self._at_start.f_ffree - os.fstatvfs(self._root).f_ffree > self._limits.files:
                return output, code, "files"
            if code is None and now - started > self._limits.seconds:
                return output, code, "time"
            if now - polled >= _POLL_SECONDS:
                polled = now
                if self._resident_bytes() > self._limits.memory_mb << 20:
                    return output, code, "memory"
        return output, code, None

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

    def _resident_bytes(self) -> int:
        pages = 0
        for statm in self._proc.glob("[0-9]*/statm"):
            with suppress(OSError, IndexError):  # it has just exited
                pages += int(statm.read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE")

    def _stop(self) -> None:
        if self._init is None:
            self._process.kill()
        else:
            with suppress(ProcessLookupError):
                kill(self._init)
        # bwrap outlives process 1, which the kernel holds until its namespace is empty.
        self._process.wait()

    def finish(self) -> Disk:
        self._stop()
        now = os.fstatvfs(self._root)
        os.fchmod(self._root, 0o755)
        known = self._at_start.f_files - self._at_start.f_ffree
        reader = DiskReader(_SYSTEM, known + self._limits.files)
        reader.read(self._root)
        freed = (now.f_bfree - self._at_start.f_bfree) * now.f_frsize
        return Disk(reader.entries, freed, reader.complete)
