"""Run a job in a fork of a process that has already imported its libraries, which take seconds.

Each run has a private folder with one such process for each Python and number of threads. It only
ever imports, so that forking it is safe, and it ends with the run. CUDA does not survive a fork,
so if an import has started it, each job runs in its own process after all.
"""

import atexit
import ctypes
import fcntl
import gc
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from winnow.util.seeds import digest

_SERVERS = "WINNOW_WARM"  # the run's process id, and the folder of its servers' sockets
COLD = "WINNOW_COLD_JOBS"  # if it is set, each job imports its own libraries
# What the stages that load a model import only later.
_WITH_TORCH = ("peft", "transformers.models.llama.modeling_llama", "transformers.generation")
_LATER = {"embed": ("sentence_transformers",)}
_DECLINED = 255
# By default glibc gives a training step's memory back to the kernel, and the next step faults it in
# again, which takes a tenth of the step. These settings keep it, and in huge pages.
_KEEP_MEMORY = (
    "glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=2147483648:"
    "glibc.malloc.hugetlb=1"
)


def allow_forks() -> None:
    if not os.environ.get(COLD):
        os.environ[_SERVERS] = f"{os.getpid()} {tempfile.mkdtemp(prefix='winnow-run-')}"


def stop_forks() -> None:
    """End the servers, by removing their folder."""
    if place := os.environ.pop(_SERVERS, None):
        shutil.rmtree(place.partition(" ")[2], ignore_errors=True)


def run_in_fork(provenance: str) -> int | None:
    """Run a job, and return its exit code, or None if it has to run in this process."""
    if not (place := os.environ.get(_SERVERS)):
        return None
    run, _, folder = place.partition(" ")
    address = Path(folder, digest(sys.executable, os.environ.get("OMP_NUM_THREADS")))
    with socket.socket(socket.AF_UNIX) as line:
        try:
            _start_once(address, run)
            line.connect(str(address))
            socket.send_fds(line, [b"."], [1, 2])
        except OSError:
            return None
        line.sendall(json.dumps([provenance, dict(os.environ)]).encode() + b"\n")
        if code := line.recv(1):
            return None if code[0] == _DECLINED else code[0]
    print("error: the job's process died. It may have run out of memory.", file=sys.stderr)
    return 1


def _start_once(address: Path, run: str) -> None:
    with address.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if address.exists():
            return
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(address))
            listener.listen(1024)
            command = [sys.executable, "-m", __name__, str(listener.fileno()), run]
            nowhere = subprocess.DEVNULL
            subprocess.Popen(
                command,
                stdin=nowhere,
                stdout=nowhere,
                stderr=nowhere,
                pass_fds=[listener.fileno()],
                env={"GLIBC_TUNABLES": _KEEP_MEMORY, **os.environ},
            )


def _serve(listener: socket.socket, run: int, main: Callable[..., int]) -> None:
    folder = Path(listener.getsockname()).parent
    listener.settimeout(0.5)
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # look for a GPU without starting it
    while folder.exists() and _is_alive(run):
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        with suppress(OSError, ValueError), listener.accept()[0] as line:
            streams = socket.recv_fds(line, 1, 2)[1]
            try:
                with line.makefile("rb") as said:
                    provenance, variables = json.loads(said.readline())
                _import_for(provenance)
                if _cuda_has_started():
                    line.send(bytes([_DECLINED]))
                elif os.fork() == 0:
                    listener.close()
                    os.environ.clear()
                    os.environ.update(variables)
                    _work(line, streams, lambda: main(provenance))  # noqa: B023
            finally:
                for stream in streams:
                    os.close(stream)
    shutil.rmtree(folder, ignore_errors=True)


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return True


def _cuda_has_started() -> bool:
    """Whether CUDA has started. Until it has, its driver answers every call with an error."""
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return False
    return bool(driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0)


def _import_for(provenance: str) -> None:
    from winnow.study.job import job_file  # here, so that a job's client need not import it

    with suppress(Exception):  # the job meets the same error, and reports it
        stage = json.loads(job_file(Path(provenance)).read_bytes())["module"]
        import_module(f"winnow.study.stages.{stage}")
        for name in (*_LATER.get(stage, ()), *(_WITH_TORCH if "torch" in sys.modules else ())):
            import_module(name)
        # PEFT imports bitsandbytes, if it is installed, to add any adapter. That can start CUDA.
        if "peft" in sys.modules and not sys.modules["torch"].cuda.is_available():
            import_module("peft.tuners.lora.bnb")
    gc.freeze()  # so that a job's garbage collector does not walk, and so copy, all the imports


def _work(line: socket.socket, streams: list[int], job: Callable[[], int]) -> NoReturn:
    def follow() -> None:
        with suppress(OSError):
            line.recv(1)
        os.kill(os.getpid(), signal.SIGKILL)  # whoever asked for the job is gone

    try:
        for number, stream in enumerate(streams, 1):
            os.dup2(stream, number)
        threading.Thread(target=follow, daemon=True).start()
        code = job()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        line.send(bytes([code]))
    finally:
        os._exit(0)


if __name__ == "__main__":
    from winnow.study.runner import main

    _serve(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), main)
