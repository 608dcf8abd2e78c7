"""A Python script that stays in the sandbox and answers requests, since starting one is slow."""

import json
import os
import shlex
import shutil
import stat
import tempfile
import threading
import weakref
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from winnow.errors import InfrastructureError
from winnow.sandbox.commands import UNSENDABLE
from winnow.sandbox.protocol import Entry, Extras, Machine, Sandbox

_DISK_BYTES = 1 << 20
_START_POLLS = 1200
_SERVE = b"""
import json, script
getattr(script, "prepare", dict)()
open("ready", "w").close()
while True:
    with open("asked") as asked:
        request = json.load(asked)
    answer = json.dumps(script.answer(**request))
    with open("answered", "w") as answered:
        print(answer, file=answered)
"""
# If Python dies, the next request gets an empty answer, and does not wait for the time limit.
_START = """mkfifo asked answered
export PYTHONHASHSEED=0 PYTHONPATH=/lent
(python3 -BsS serve.py; : >ended; exec 3<>asked; echo >answered) &>log &"""
_POLL = "sleep 0.05; [ -e ready ] && exit; [ -e ended ] && tail -n 1 log && exit 2; exit 1"


class PythonWorker:
    """Keeps a script running in a sandbox, and passes each request's keys to its `answer`.

    `answer` returns a dictionary. Any `prepare` runs first and under no time limit. The script sees
    each of `folders` as /lent/<name>, read-only, and can import those that are packages.
    """

    def __init__(self, sandbox: Sandbox, script: Path, folders: Mapping[str, Path]) -> None:
        self._sandbox, self._script = sandbox, script.read_bytes()
        self._cleanup = ExitStack()
        weakref.finalize(self, self._cleanup.close)
        self._folders = {
            f"/lent/{n}": _readable_by_sandbox(f, self._cleanup) for n, f in folders.items()
        }
        self.threads = int(os.environ.get("OMP_NUM_THREADS", "1"))
        # A sandbox dies with the thread that made it, so these threads make their own.
        self._threads = ThreadPoolExecutor(self.threads)
        self._thread_state = threading.local()

    def ask(self, **request: Any) -> dict[str, Any]:
        """Return the script's answer, or `{"limit": name}` if it passed a limit of the sandbox."""
        return self._threads.submit(self._ask, json.dumps(request)).result()

    def _ask(self, request: str) -> dict[str, Any]:
        machine, self._thread_state.machine = (
            getattr(self._thread_state, "machine", None) or self._start(),
            None,
        )
        result = machine.run(f'echo {shlex.quote(request)} >asked; read -r a <answered; echo "$a"')
        if result.limit:
            return {"limit": result.limit}
        self._thread_state.machine = machine
        if result == UNSENDABLE:
            return {"limit": "length"}
        try:
            return dict(json.loads(result.output))
        except ValueError:
            self._thread_state.machine = None
            raise InfrastructureError(f"The sandbox gave no answer: {result}") from None

    def _start(self) -> Machine:
        if not hasattr(self._thread_state, "stack"):
            self._thread_state.stack = self._cleanup.enter_context(ExitStack())
        self._thread_state.stack.close()
        entries = {
            "/tmp": Entry("directory", 0o755),
            "/tmp/script.py": Entry("file", 0o600, self._script),
            "/tmp/serve.py": Entry("file", 0o600, _SERVE),
        }
        extras = Extras(python=True, folders=self._folders)
        booted = self._sandbox.boot(entries, _DISK_BYTES, "/tmp", extras)
        machine: Machine = self._thread_state.stack.enter_context(booted)
        machine.run(_START)
        wait_until_ready(machine)
        return machine


def wait_until_ready(machine: Machine) -> None:
    """Wait, under no time limit, until a script in the background has made the file `ready`."""
    for _ in range(_START_POLLS):
        if (result := machine.run(_POLL)).exit_code != 1:
            break
    if result.exit_code != 0:
        raise InfrastructureError(f"Python did not start in the sandbox: {result}")


def installed_folders(distributions: Iterable[str]) -> dict[str, Path]:
    """Find the folders that some installed distributions have in site-packages, by name."""
    return {
        file.parts[0]: Path(str(package.locate_file(file.parts[0])))
        for package in map(distribution, distributions)
        for file in package.files or ()
        if len(file.parts) > 1 and file.parts[0] not in ("..", "__pycache__")
    }


def copy_for_sandbox(folders: Mapping[str, Path], target: Path) -> None:
    """Link or copy some folders into `target`, under their names, where any user can read them."""
    for name, folder in folders.items():
        shutil.copytree(folder, target / name, copy_function=_link_or_copy)
    for path in (target, *target.rglob("*/")):
        path.chmod(0o755)


def _readable_by_sandbox(folder: Path, cleanup: ExitStack) -> Path:
    """Return the folder, or a copy if only root can reach it: root's jails run as nobody."""
    folder = folder.resolve()
    if os.geteuid() != 0 or all(p.stat().st_mode & stat.S_IXOTH for p in (folder, *folder.parents)):
        return folder
    scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="winnow-lent-")))
    copy_for_sandbox({"folder": folder}, scratch)
    return scratch / "folder"


def _link_or_copy(source: str, target: str) -> None:
    try:
        if Path(source).stat().st_mode & stat.S_IROTH:
            return os.link(Path(source).resolve(), target)
    except OSError:
        pass
    shutil.copy2(source, target)  # with its time, so that its compiled form stays valid
    return Path(target).chmod(0o644)
