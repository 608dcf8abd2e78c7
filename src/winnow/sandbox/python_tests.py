"""Run tests on a model's Python, in the sandbox."""

import atexit
import json
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path

from winnow.errors import InfrastructureError
from winnow.sandbox.checker import main
from winnow.sandbox.protocol import Entry, Extras, Sandbox
from winnow.sandbox.python_plan import plan_of
from winnow.sandbox.python_worker import copy_for_sandbox, installed_folders, wait_until_ready

_DISK_BYTES = 16 << 20
_FOLDER = Entry("directory", 0o755)
_PYTEST = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")
_START = """mkfifo verdict
export PYTHONHASHSEED=0 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
(python3 -Bsc 'from checker.main import main; main()'; : >ended
 [ -p verdict ] && tail -n 1 log >verdict) &>log </dev/null &"""


def failure_of(
    sandbox: Sandbox, code: str, tests: str, setup: str = "", entry_point: str = ""
) -> str | None:
    """Run tests on some code, and return why they fail, or None if they pass.

    The tests see what the code defines, and what `setup` does. Where both define a name, they get
    that of `setup`, unless it is the `entry_point`. Tests that cannot all be run raise an error.
    """
    plan, proof = plan_of(tests, entry_point), secrets.token_hex(16)
    job = {"code": code, "tests": tests, "setup": setup, "entry_point": entry_point}
    entries = {
        "/tmp": _FOLDER,
        "/tmp/job": _file(json.dumps(job | {"plan": asdict(plan), "proof": proof})),
        **_checker(),
    }
    extras = Extras(python=True, folders={"/lent": _pytest_folder()} if plan.needs_pytest else {})
    with sandbox.boot(entries, _DISK_BYTES + len(tests), "/tmp", extras) as machine:
        if plan.needs_pytest:  # its start is slow, and does not count against the time limit
            machine.run(_START)
            wait_until_ready(machine)
        result = machine.run(f"{'' if plan.needs_pytest else _START}\ncat verdict")
    if not result.output.startswith("started"):
        raise InfrastructureError(f"Python did not start in the sandbox: {result}")
    if result.limit:
        return f"it passed the {result.limit} limit"
    verdict = result.output.removeprefix("started").strip()
    return None if verdict == proof else verdict or "the tests were ended before their verdict"


def outputs_of(
    sandbox: Sandbox, code: str, inputs: Sequence[str], output_bytes: int
) -> Iterator[str]:
    """Run a program on each input, each within the limits, and yield what it printed each time.

    The disk has room for `output_bytes` and some more. A run that fails raises `ProgramFailed`.
    """
    entries = {"/tmp": _FOLDER, "/tmp/solution.py": _file(code)}
    for number, text in enumerate(inputs):
        entries |= {f"/tmp/{number}.in": _file(text), f"/tmp/{number}.out": _file("")}
    pages = 4096 * len(entries)
    room = _DISK_BYTES + pages + output_bytes + sum(len(it.data) for it in entries.values())
    with sandbox.boot(entries, room, "/tmp", Extras(python=True)) as machine:
        for number in range(len(inputs)):
            result = machine.run(
                f"PYTHONHASHSEED=0 python3 -s solution.py <{number}.in >{number}.out 2>errors "
                '|| { status=$?; tail -n 1 errors | head -c 200; exit "$status"; }'
            )
            if result.exit_code != 0:
                problem = result.output.strip() or f"it ended with exit code {result.exit_code}"
                problem = f"it passed the {result.limit} limit" if result.limit else problem
                raise ProgramFailed(f"{problem}, in test {number + 1}")
        written = machine.finish().entries
    for number in range(len(inputs)):
        yield written.get(f"/tmp/{number}.out", _FOLDER).data.decode(errors="replace")


class ProgramFailed(Exception):
    """A model's program ended with an error, or passed a limit."""


def _file(text: str) -> Entry:
    return Entry("file", 0o600, text.encode(errors="replace"))


@cache
def _checker() -> dict[str, Entry]:
    files = sorted(Path(main.__file__).parent.glob("*.py"))
    entries = {f"/tmp/checker/{it.name}": Entry("file", 0o600, it.read_bytes()) for it in files}
    return {"/tmp/checker": _FOLDER} | entries


@cache
def _pytest_folder() -> Path:
    """Gather pytest in one folder. As a single read-only mount, the code can add nothing to it."""
    folder = Path(tempfile.mkdtemp(prefix="winnow-pytest-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    packages = installed_folders(_PYTEST)
    shutil.copyfile(packages["pytest"].with_name("py.py"), folder / "py.py")
    (folder / "tests.py").touch()
    for file in folder.iterdir():
        file.chmod(0o644)
    copy_for_sandbox(packages, folder)
    return folder
