"""The contract of a sandbox. Every excess is finite, a few times its limit, to spare the host."""

import os
import socket
import uuid
from pathlib import Path

import pytest

from winnow.config import SandboxSettings
from winnow.errors import WinnowError
from winnow.sandbox import Entry
from winnow.sandbox.bubblewrap import Bubblewrap

DISK = 1 << 20
FILES = {
    "/home": Entry("directory", 0o755),
    "/home/data": Entry("file", 0o644, b"x" * 8192),
    "/tmp": Entry("directory", 0o777),
}


def run(command, **limits):
    with Bubblewrap(SandboxSettings(**limits)).boot(FILES, DISK, "/home") as machine:
        return machine.run(command), machine.finish()


def host_processes(marker):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if marker.encode() in file.read_bytes():
                found.append(file.parent)
        except OSError:
            continue
    return found


def unique_sleep():
    return f"8.{uuid.uuid4().int % 10**9}"


def test_output_exit_code_and_disk_are_reported():
    result, disk = run("echo out; echo err >/dev/stderr; rm data; echo hi > new; exit 3")
    assert (result.output, result.exit_code, result.limit) == ("out\nerr\n", 3, None)
    assert "/home/data" not in disk.entries
    assert disk.entries["/home/new"].data == b"hi\n"
    assert disk.freed_bytes == 8192 - 4096


def test_an_untouched_disk_reads_back_as_it_went_in():
    _, disk = run("true")
    assert (disk.entries, disk.freed_bytes, disk.complete) == (FILES, 0, True)


def test_files_last_from_command_to_command_but_not_between_machines(sandbox):
    with sandbox.boot(FILES, DISK, "/home") as machine:
        machine.run("echo 1 > note")
        assert machine.run("cat note").output == "1\n"
    with sandbox.boot(FILES, DISK, "/home") as machine:
        assert machine.run("cat note").exit_code == 1


def test_the_user_is_unprivileged_inside_and_outside(sandbox):
    marker = unique_sleep()
    with sandbox.boot(FILES, DISK, "/home") as machine:
        status = machine.run(f"sleep {marker} & id -u; cat /proc/self/status; sleep 0.2").output
        owners = {process.stat().st_uid for process in host_processes(marker)}
    assert status.startswith("1000\n")
    for line in ("CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"):
        assert line in status
    assert owners and 0 not in owners


def test_the_environment_is_clean_and_time_and_locale_are_pinned(monkeypatch):
    monkeypatch.setenv("WINNOW_TEST_SECRET", "swordfish")
    result, _ = run("env; cat /proc/1/environ; date -r data +%F")
    assert "swordfish" not in result.output
    assert "LC_ALL=C" in result.output
    assert result.output.endswith("2020-01-01\n")


def test_a_server_on_the_host_is_out_of_reach():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        result, _ = run(f"echo hi > /dev/tcp/127.0.0.1/{server.getsockname()[1]}")
        assert "socket: Function not implemented" in result.output  # the seccomp filter
        with pytest.raises(BlockingIOError):
            server.accept()
    assert run("readlink /proc/self/ns/net")[0].output.strip() != str(
        Path("/proc/self/ns/net").readlink()
    )


def test_host_files_are_out_of_sight(tmp_path):
    (tmp_path / "secret").write_text("swordfish")
    result, disk = run(f"cat {tmp_path}/secret; ln -s {tmp_path}/secret link; ln -s / root")
    assert "swordfish" not in result.output
    assert disk.entries["/home/link"] == Entry("symlink", 0o777, os.fsencode(tmp_path / "secret"))
    assert not any(path.startswith("/home/root/") for path in disk.entries)


@pytest.mark.parametrize("folder", ["/usr", "/bin", "/dev", "/dev/shm", "/proc", "/dev/pts"])
def test_only_the_disk_is_writable(folder):
    assert run(f"touch {folder}/new")[0].exit_code == 1


def test_no_stray_descriptor_reaches_the_agent():
    assert "(deleted)" not in run("ls -l /proc/1/fd")[0].output  # no file of the host's
    assert run("ls /proc/self/fd")[0].output.split() == ["0", "1", "2", "3"]  # 3 is the listing


@pytest.mark.parametrize("folder", ["/", "/tmp", "/home"])
def test_filling_the_disk_stops_at_its_size(folder):
    result, disk = run(f"head -c {4 * DISK} /dev/zero > {folder}/fill")
    assert "No space left" in result.output
    assert disk.freed_bytes == -(DISK - 8192)


def test_too_many_files():
    result, _ = run("touch $(seq 400)", files=100)
    assert result.limit == "files"


def test_too_much_output():
    result, _ = run("yes | head -c 65536", output_kb=16)
    assert (result.limit, len(result.output)) == ("output", 16 * 1024)


def test_too_many_processes():
    command = "sh -c 'for i in $(seq 64); do sleep 3 & echo $i >> started; done'"
    _, disk = run(command, processes=16)
    assert 4 < len(disk.entries["/home/started"].data.split()) < 16


def test_a_long_sleep():
    result, disk = run("sleep 2; touch woke", seconds=0.4)
    assert (result.limit, result.exit_code) == ("time", None)
    assert "/home/woke" not in disk.entries


def test_one_process_cannot_take_too_much_memory():
    command = "dd if=/dev/zero of=/dev/null count=1 bs={}M"
    assert run(command.format(16), memory_mb=64)[0].exit_code == 0
    assert "memory exhausted" in run(command.format(200), memory_mb=64)[0].output


def test_many_processes_cannot_take_too_much_memory():
    hold = "dd if=/dev/zero bs=40M count=1 | sleep 3"
    result, _ = run(f"for i in 1 2 3 4 5; do {hold} & done; wait", memory_mb=64, seconds=5)
    assert result.limit == "memory"


def test_a_background_process_ends_before_the_disk_is_read(sandbox):
    marker = unique_sleep()
    with sandbox.boot(FILES, DISK, "/home") as machine:
        machine.run(f"(trap '' TERM HUP; sleep {marker}; rm data) & disown; sleep 0.2")
        assert host_processes(marker)
        disk = machine.finish()
        assert not host_processes(marker)
    assert "/home/data" in disk.entries


def test_leaving_early_ends_every_process_and_closes_every_descriptor(sandbox):
    marker, descriptors = unique_sleep(), len(list(Path("/proc/self/fd").iterdir()))
    with pytest.raises(KeyError), sandbox.boot(FILES, DISK, "/home") as machine:
        machine.run(f"sleep {marker} &")
        raise KeyError
    assert not host_processes(marker)
    assert len(list(Path("/proc/self/fd").iterdir())) == descriptors


@pytest.mark.parametrize(
    "command", ["kill -9 -1", "kill 1", "kill -INT 1", "kill -INT 0", "kill 0", "rm -rf /* 2>&-"]
)
def test_the_agent_cannot_turn_its_failure_into_an_infrastructure_error(command):
    result, disk = run(command)
    assert result.exit_code is not None
    assert disk.complete


def test_a_disk_is_read_whatever_its_modes_and_links():
    _, disk = run("ln data twin; mkdir d; echo 1 > d/f; chmod 0 d/f d data /")
    assert disk.entries["/home/d/f"] == Entry("file", 0, b"1\n")
    assert disk.entries["/home/twin"] == Entry("hardlink", 0, b"/home/data")


@pytest.mark.parametrize(
    "command", ["truncate -s 4M sparse", "mkfifo pipe", "mkdir -p $(printf 'd/%.0s' $(seq 99))"]
)
def test_a_disk_that_cannot_be_described_says_so(command):
    assert not run(command)[1].complete


def test_a_command_that_cannot_be_sent_is_refused():
    result, disk = run("true\0rm data")
    assert result.exit_code == 126
    assert "/home/data" in disk.entries


def test_a_missing_sandbox_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(WinnowError, match="apt-get install bubblewrap"):
        Bubblewrap(SandboxSettings())


def test_barred_namespaces_say_what_to_change(monkeypatch, tmp_path):
    stand_in = tmp_path / "bwrap"
    stand_in.write_text("#!/bin/sh\necho 'setting up uid map: Permission denied' >&2\nexit 1\n")
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(WinnowError, match=r"(?s)uid map.*apparmor_restrict_unprivileged_userns"):
        Bubblewrap(SandboxSettings())
