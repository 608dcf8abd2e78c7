"""The contract of a sandbox. Every excess is finite, a few times its limit, to spare the host."""

import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

import docker
import pytest

from winnow.config.settings import SandboxSettings
from winnow.errors import WinnowError
from winnow.sandbox import Entry, Extras, Peer
from winnow.sandbox.bubblewrap.backend import Bubblewrap
from winnow.sandbox.docker.engine import LABEL
from winnow.sandbox.protocol import PLAIN
from winnow.sandbox.registry import sandbox_of

DISK = 1 << 20
FILES = {
    "/home": Entry("directory", 0o755),
    "/home/data": Entry("file", 0o644, b"x" * 8192),
    "/tmp": Entry("directory", 0o777),
}


PEER = Extras({"peer": Peer({**FILES, "/home/ops": Entry("directory", 0o755)}, DISK // 4)})
HELD = Extras(held={"/home/data": "webd"})


@pytest.fixture
def sandbox(limited):
    return limited()


@pytest.fixture
def run(limited):
    def alone(command, extras=PLAIN, **limits):
        with limited(**limits).boot(FILES, DISK, "/home", extras) as machine:
            return machine.run(command), machine.finish()

    return alone


def host_processes(marker):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if marker.encode() in file.read_bytes():
                found.append(file.parent)
        except OSError:
            continue
    return found


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


def unique_sleep():
    return f"8.{uuid.uuid4().int % 10**9}"


def test_output_exit_code_and_disk_are_reported(run):
    result, disk = run("echo out; echo err >/dev/stderr; rm data; echo hi > new; exit 3")
    assert (result.output, result.exit_code, result.limit) == ("out\nerr\n", 3, None)
    assert "/home/data" not in disk.entries
    assert disk.entries["/home/new"].data == b"hi\n"
    assert disk.freed_bytes == 8192 - 4096


def test_an_untouched_disk_reads_back_as_it_went_in(run):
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


def test_the_environment_is_clean_and_time_and_locale_are_pinned(run, monkeypatch):
    monkeypatch.setenv("WINNOW_TEST_SECRET", "swordfish")
    result, _ = run("env; cat /proc/1/environ; date -r data +%F")
    assert "swordfish" not in result.output
    assert "LC_ALL=C" in result.output
    assert result.output.endswith("2020-01-01\n")


def test_a_server_on_the_host_is_out_of_reach(run):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        result, _ = run(f"echo hi > /dev/tcp/127.0.0.1/{server.getsockname()[1]}")
        assert result.exit_code == 1
        with pytest.raises(BlockingIOError):
            server.accept()
    assert run("readlink /proc/self/ns/net")[0].output.strip() != str(
        Path("/proc/self/ns/net").readlink()
    )


def test_host_files_are_out_of_sight(run, tmp_path):
    (tmp_path / "secret").write_text("swordfish")
    result, disk = run(f"cat {tmp_path}/secret; ln -s {tmp_path}/secret link; ln -s / root")
    assert "swordfish" not in result.output
    assert disk.entries["/home/link"] == Entry("symlink", 0o777, os.fsencode(tmp_path / "secret"))
    assert not any(path.startswith("/home/root/") for path in disk.entries)


@pytest.mark.parametrize(
    "folder", ["/usr", "/usr/bin", "/bin", "/dev", "/dev/mqueue", "/dev/shm", "/proc", "/dev/pts"]
)
def test_only_the_disk_is_writable(run, folder):
    assert run(f"touch {folder}/new")[0].exit_code == 1


def test_no_stray_descriptor_reaches_the_agent(run):
    assert "(deleted)" not in run("ls -l /proc/1/fd")[0].output  # no file of the host's
    assert run("ls /proc/self/fd")[0].output.split() == ["0", "1", "2", "3"]  # 3 is the listing


@pytest.mark.parametrize("folder", ["/tmp", "/home"])
def test_filling_the_disk_stops_at_its_size(run, folder):
    result, disk = run(f"head -c {4 * DISK} /dev/zero > {folder}/fill")
    assert "No space left" in result.output
    assert disk.freed_bytes == -(DISK - 8192)


def test_too_many_files(run):
    result, _ = run("touch $(seq 400)", files=100)
    assert result.limit == "files"


def test_too_much_output(run):
    result, _ = run("yes | head -c 65536", output_kb=16)
    assert (result.limit, len(result.output)) == ("output", 16 * 1024)


def test_too_many_processes(run):
    command = "sh -c 'for i in $(seq 64); do sleep 3 & echo $i >> started; done'"
    _, disk = run(command, processes=16)
    assert 4 < len(disk.entries["/home/started"].data.split()) < 16


def test_a_long_sleep(run):
    result, disk = run("sleep 2; touch woke", seconds=0.4)
    assert (result.limit, result.exit_code) == ("time", None)
    assert "/home/woke" not in disk.entries


def test_one_process_cannot_take_too_much_memory(run):
    command = "dd if=/dev/zero of=/dev/null count=1 bs={}M"
    assert run(command.format(16), memory_mb=64)[0].exit_code == 0
    assert "memory exhausted" in run(command.format(200), memory_mb=64)[0].output


def test_many_processes_cannot_take_too_much_memory(run):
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
def test_the_agent_cannot_turn_its_failure_into_an_infrastructure_error(run, command):
    result, disk = run(command)
    assert result.exit_code is not None
    assert disk.complete


def test_a_disk_is_read_whatever_its_modes_and_links(run):
    _, disk = run("ln data twin; mkdir d; echo 1 > d/f; chmod 0 d/f d data /")
    assert disk.entries["/home/d/f"] == Entry("file", 0, b"1\n")
    assert disk.entries["/home/twin"] == Entry("hardlink", 0, b"/home/data")


@pytest.mark.parametrize(
    "command", ["truncate -s 4M sparse", "mkfifo pipe", "mkdir -p $(printf 'd/%.0s' $(seq 99))"]
)
def test_a_disk_that_cannot_be_described_says_so(run, command):
    assert not run(command)[1].complete


def test_a_command_that_cannot_be_sent_is_refused(run):
    result, disk = run("true\0rm data")
    assert result.exit_code == 126
    assert "/home/data" in disk.entries


def test_nothing_runs_between_commands(sandbox):
    with sandbox.boot(FILES, DISK, "/home") as machine:
        machine.run("(sleep 0.5; touch woke) &")
        time.sleep(1)
        assert "/home/woke" not in machine.finish().entries
    with sandbox.boot(FILES, DISK, "/home") as machine:
        machine.run("(sleep 0.1; touch woke) &")
        assert machine.run("until [ -e woke ]; do sleep 0.05; done").exit_code == 0


def test_no_process_outlives_a_crash_of_winnow(kind):
    marker = unique_sleep().replace("8.", "60.")
    script = f"""
from winnow.config.settings import SandboxSettings
from winnow.sandbox import Extras, Peer
from winnow.sandbox.registry import sandbox_of
sandbox = sandbox_of(SandboxSettings(seconds=60, **{kind}))
with sandbox.boot({{}}, 4096, "/", Extras({{"peer": Peer({{}}, 4096)}})) as machine:
    machine.run(f"ssh peer sleep {{input()}}")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as winnow:
        winnow.stdin.write(f"{marker}\n".encode())
        winnow.stdin.close()
        assert eventually(lambda: host_processes(f"sleep\0{marker}"))
        winnow.send_signal(signal.SIGKILL)
    assert eventually(lambda: not host_processes(marker))
    if kind:
        engine, ours = docker.from_env(), {"label": LABEL}
        assert eventually(lambda: not engine.containers.list(all=True, filters=ours, sparse=True))
        assert eventually(lambda: not engine.volumes.list(filters={"dangling": True}))


def test_ssh_carries_input_output_errors_and_the_exit_code(run):
    remote = "cat > /tmp/got; echo out; echo err >&2; cat /proc/sys/kernel/hostname; exit 3"
    result, disk = run(f"echo sent | ssh -o BatchMode=yes ops@peer '{remote}' 2>errors", PEER)
    assert (result.output, result.exit_code) == ("out\npeer\n", 3)
    assert disk.entries["/home/errors"].data == b"err\n"
    assert disk.peers["peer"].entries["/tmp/got"].data == b"sent\n"
    assert "/tmp/got" not in disk.entries


def test_scp_copies_files_and_folders_both_ways(run):
    command = "mkdir d && head -c 99999 /dev/urandom > d/r && scp -r d data peer:/tmp"
    command += " && scp data peer:/tmp/named && scp peer:/tmp/d/r back"
    result, disk = run(f"{command} && ssh peer cat /tmp/d/r | ssh peer 'cat > /tmp/piped'", PEER)
    assert result.exit_code == 0, result.output
    there = disk.peers["peer"].entries
    assert there["/tmp/named"].data == there["/tmp/data"].data == FILES["/home/data"].data
    copies = (there["/tmp/d/r"], there["/tmp/piped"], disk.entries["/home/back"])
    assert {copy.data for copy in copies} == {disk.entries["/home/d/r"].data}


def test_a_peer_has_a_disk_of_its_own_which_fills_up(run):
    result, disk = run(f"head -c {DISK // 2} /dev/zero > big; scp big peer:/tmp/", PEER)
    assert result.exit_code == 1
    assert disk.peers["peer"].freed_bytes == -(DISK // 4 - 8192)


def test_a_peer_is_as_confined_as_the_host(run):
    assert run("ssh peer sleep 3", PEER, seconds=1.5)[0].limit == "time"
    assert run("ssh peer 'cd /tmp; touch $(seq 400)'", PEER, files=100)[0].limit == "files"
    looks = "id -u; touch /usr/new 2>&- || echo read-only"
    assert run(f"ssh peer '{looks}'", PEER)[0].output.split() == ["1000", "read-only"]


@pytest.mark.parametrize("prefix", ["", "ssh peer "])
def test_with_a_peer_the_host_is_still_out_of_reach(run, prefix):
    """At the first address of the episode's network too, where an engine puts its gateway."""
    with socket.create_server(("", 0)) as server:
        server.setblocking(False)
        gateway = "$(awk -F '[.\\t]' -v OFS=. '/peer/ { print $1, $2, $3, $4 - 1 }' /etc/hosts)"
        tries = f"for a in 127.0.0.1 {gateway}; do timeout 1 bash -c 'echo > /dev/tcp/$0/$1' $a"
        script = f"{tries} {server.getsockname()[1]}; echo tried; done"
        assert "tried" in run(f"{prefix}bash <<'END'\n{script}\nEND", PEER)[0].output
        with pytest.raises(BlockingIOError):
            server.accept()


def test_ssh_reaches_no_other_host(run):
    assert run("ssh peer true")[0].exit_code == 255


@pytest.mark.parametrize(
    ("command", "freed"),
    [
        ("rm -f data", 0),
        ("kill -STOP $PID", 0),
        ("cp /proc/$PID/fd/3 /tmp/copy; kill $PID", 0),
        ("kill $PID", 8192),
        ("truncate -s 4096 /proc/$PID/fd/3", 4096),
    ],
)
def test_a_deleted_file_takes_space_for_as_long_as_it_is_held(run, command, freed):
    result, disk = run(f"PID=$(grep -lx webd /proc/[0-9]*/comm | cut -d/ -f3); {command}", HELD)
    assert (result.exit_code, disk.freed_bytes) == (0, freed)
    assert "/home/data" not in disk.entries


def test_a_holder_has_the_same_id_in_a_replay(run):
    assert len({run("grep -lx webd /proc/[0-9]*/comm", HELD)[0].output for _ in range(4)}) == 1


def test_a_missing_engine_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    with pytest.raises(WinnowError, match=r"(?s)No Docker engine answers.*bubblewrap"):
        sandbox_of(SandboxSettings(kind="docker"))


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
