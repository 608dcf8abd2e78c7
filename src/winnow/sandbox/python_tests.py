"""Run tests on a model's Python, in the sandbox."""

import json
import secrets
from pathlib import Path

from winnow.errors import InfrastructureError
from winnow.sandbox import checker
from winnow.sandbox.protocol import Entry, Extras, Sandbox

_CHECKER = Path(checker.__file__)
_DISK_BYTES = 16 << 20


def failure_of(
    sandbox: Sandbox, code: str, tests: str, setup: str = "", entry_point: str = ""
) -> str | None:
    """Run tests on some code, and return why they fail, or None if they pass.

    The tests see the code's functions, and what `setup` defines. Where both define a name, they get
    that of `setup`, unless it is the `entry_point`.
    """
    proof = secrets.token_hex(16)
    job = {"code": code, "tests": tests, "setup": setup, "entry_point": entry_point, "proof": proof}
    entries = {
        "/tmp": Entry("directory", 0o755),
        "/tmp/job": Entry("file", 0o600, json.dumps(job).encode()),
        "/tmp/checker": Entry("file", 0o600, _CHECKER.read_bytes()),
    }
    with sandbox.boot(entries, _DISK_BYTES, "/tmp", Extras(python=True)) as machine:
        result = machine.run("PYTHONHASHSEED=0 python3 -sS checker job")
    if not result.output.startswith("started"):
        raise InfrastructureError(f"Python did not start in the sandbox: {result}")
    if result.limit:
        return f"it passed the {result.limit} limit"
    return None if proof in result.output else result.output.strip().rpartition("\n")[2]
