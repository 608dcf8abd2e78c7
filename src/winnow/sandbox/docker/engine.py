"""A Docker engine: its image, its networks, and containers that end when their user does.

A container's first process reads commands from the stream by which it is attached. When winnow
dies that stream closes, the process exits, and the engine removes the container and its volumes.
"""

import io
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, DockerException, ImageNotFound
from docker.types import IPAMConfig, IPAMPool, LogConfig

from winnow.errors import InfrastructureError, WinnowError
from winnow.sandbox.protocol import Limit
from winnow.util.seeds import digest

LABEL = "winnow.sandbox"
_DOCKERFILE = Path(__file__).with_suffix(".Dockerfile")
# Docker's own pools hold about 30 networks. These addresses are set aside for tests of networks.
_FIRST_SUBNET, _SUBNETS = IPv4Address("198.18.0.0"), 8192
_NO_ENGINE = """\
No Docker engine answers: {error}
Start one, or point DOCKER_HOST at one. Or set sandbox.kind to bubblewrap, which needs no root."""


@contextmanager
def engine_faults() -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        raise InfrastructureError(f"Docker: {error}") from error


class Engine:
    def __init__(self, base_image: str) -> None:
        try:
            self._client = docker.from_env(timeout=120, max_pool_size=64)
        except (DockerException, OSError) as error:
            raise WinnowError(_NO_ENGINE.format(error=error)) from None
        try:
            self._image = self._built_on(base_image)
        except (DockerException, OSError) as error:
            raise WinnowError(
                f"The sandbox's image could not be built on {base_image}: {error}\nCheck "
                "sandbox.base_image. Where nothing can be pulled, import one: see docs/sandbox.md."
            ) from None
        # What a crash leaves: a container that was never started, and empty networks.
        for kind in (self._client.containers, self._client.networks):
            with suppress(APIError):  # another job is at it
                kind.prune({"label": LABEL, "until": "10m"})

    def _built_on(self, base: str) -> str:
        recipe = _DOCKERFILE.read_bytes()
        tag = f"winnow-sandbox:{digest(recipe.decode(), base)}"
        with suppress(ImageNotFound):
            return str(self._client.images.get(tag).id)
        image, _ = self._client.images.build(
            fileobj=io.BytesIO(recipe), tag=tag, buildargs={"BASE": base}, forcerm=True, rm=True
        )
        return str(image.id)

    def network(self, cleanup: ExitStack) -> tuple[str, IPv4Address]:
        """Create a network with no route to the host, and return its name and first address."""
        tries = 8
        while True:
            subnet = _FIRST_SUBNET + 16 * secrets.randbelow(_SUBNETS)
            try:
                network = self._client.networks.create(
                    f"winnow-{secrets.token_hex(8)}",
                    internal=True,
                    options={"com.docker.network.bridge.inhibit_ipv4": "true"},
                    ipam=IPAMConfig(pool_configs=[IPAMPool(subnet=f"{subnet}/28")]),
                    labels={LABEL: ""},
                )
            except APIError:  # the subnet is taken
                if not (tries := tries - 1):
                    raise
            else:
                cleanup.callback(_quietly, network.remove)
                return network.name, subnet + 2

    def start(self, script: str, cleanup: ExitStack, **options: Any) -> "Console":
        """Start a script in a container. Its $0 is a mark to print before each line for winnow."""
        mark = secrets.token_hex(16)
        container = self._client.containers.create(
            self._image,
            ["-c", script, mark],
            entrypoint="bash",
            stdin_open=True,
            auto_remove=True,
            read_only=True,
            ipc_mode="none",  # and so no /dev/shm
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            log_config=LogConfig(type="none"),
            labels={LABEL: ""},
            **options,
        )
        cleanup.callback(_remove, container)
        return Console(container, mark, cleanup)


def _quietly(action: Any, **options: Any) -> None:
    with suppress(DockerException, OSError):
        action(**options)


def _remove(container: Any) -> None:
    _quietly(container.remove, force=True, v=True)
    _quietly(container.wait, condition="removed", timeout=60)  # the engine may have got there first


class Console:
    """A container's attached stream. The SDK's `exec_run` would bound neither time nor output."""

    def __init__(self, container: Any, mark: str, cleanup: ExitStack) -> None:
        self.container, self._mark = container, mark.encode()
        stream = container.attach_socket(params={"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
        self._socket = getattr(stream, "_sock", stream)
        cleanup.callback(stream.close)
        cleanup.callback(self._socket.close)
        self._frames, self._output = bytearray(), bytearray()
        container.start()

    def send(self, data: bytes) -> None:
        self._socket.settimeout(60)
        self._socket.sendall(data)

    def read(self, seconds: float, most: int) -> tuple[bytes, bytes | None, Limit | None]:
        """Return the output up to the next marked line, that line, and any limit met first."""
        deadline, searched = time.monotonic() + seconds, 0
        while True:
            start = self._output.find(self._mark, searched)
            end = self._output.find(b"\n", start) if start >= 0 else -1
            if end >= 0 and start <= most:
                output, line = self._output[:start], self._output[start + len(self._mark) : end]
                del self._output[: end + 1]
                return bytes(output), bytes(line), None
            if start > most or len(self._output) > most + 2 * len(self._mark):
                return bytes(self._output[:most]), None, "output"
            searched = start if start >= 0 else max(0, len(self._output) - len(self._mark))
            try:
                self._receive(deadline - time.monotonic())
            except TimeoutError:
                return bytes(self._output), None, "time"

    def _receive(self, seconds: float) -> None:
        if seconds <= 0:
            raise TimeoutError
        self._socket.settimeout(seconds)
        if not (data := self._socket.recv(1 << 16)):
            said = self._output[-500:].decode(errors="replace")
            raise InfrastructureError(f"The container died. {said}".strip())
        self._frames += data
        while len(self._frames) >= (end := 8 + int.from_bytes(self._frames[4:8])):
            self._output += self._frames[8:end]
            del self._frames[:end]

    def stop(self) -> None:
        _remove(self.container)
