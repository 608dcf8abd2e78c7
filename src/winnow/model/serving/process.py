"""A server that winnow starts, on a free port of the loopback interface."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import requests

from winnow.config.settings import LabelerSettings, ServerSettings
from winnow.errors import WinnowError, strip_control_chars

HOST = "127.0.0.1"
# This wrapper kills the server's process group when stdin closes, as it does if winnow is killed.
_TETHERED = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-'


class ServerProcess:
    """A server process that ends when winnow does. `command` has `{port}` where the port goes."""

    def __init__(
        self,
        command: Sequence[str],
        settings: ServerSettings | LabelerSettings,
        log: Path,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._settings, self._log, self._variables = settings, log, variables or {}
        self._section = "labeler" if isinstance(settings, LabelerSettings) else "server"
        if not shutil.which(command[0]):
            raise WinnowError(
                f"{self._section}.kind is {settings.kind}, and `{command[0]}` is not on the PATH. "
                "Install it, or run with `server.kind: vllm` and --use-conda; see docs/servers.md."
            )
        with socket.create_server((HOST, 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://{HOST}:{port}/v1"
        self._command = [part.replace("{port}", str(port)) for part in command]
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        self.stop()
        secret, variables = self._settings.key_variable, {**os.environ, **self._variables}
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", _TETHERED, "sh", *self._command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env={name: value for name, value in variables.items() if name != secret},
                start_new_session=True,
            )
        deadline = time.monotonic() + self._settings.startup_seconds
        while not self._answers():
            late = time.monotonic() > deadline
            if late or self._process.poll() is not None:
                self.stop()
                said = strip_control_chars(self._log.read_text(errors="replace")[-2000:])
                how = f"did not start within {self._section}.startup_seconds" if late else "exited"
                raise WinnowError(f"`{' '.join(self._command)}` {how}. It said:\n{said}")
            time.sleep(0.2)

    def _answers(self) -> bool:
        with suppress(requests.RequestException), requests.Session() as session:
            session.trust_env = False
            return session.get(f"{self.url}/models", timeout=5).status_code < 500
        return False

    def stop(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()
            self._process.wait()
