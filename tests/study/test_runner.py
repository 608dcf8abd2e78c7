"""One job in its own process, with a stage that the test writes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from winnow.study.job import Job, job_file, spent_file
from winnow.study.reruns.code import code_hash
from winnow.study.reruns.data_files import data_hash

PROGRAM = """
import sys
from pathlib import Path
from types import SimpleNamespace
from winnow.model.oom import OomBackoff
from winnow.study.runner import main

def work():
    {}

backoff = OomBackoff("Sampling", "")
stage = SimpleNamespace(run=lambda job: backoff.run(work, lambda: True))
sys.modules["winnow.study.stages.own"] = stage
sys.exit(main("provenance/own.json"))
"""


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("helper.py").write_text("import shared")
    Path("tasks.txt").write_text("one")
    job = Job(
        **dict.fromkeys(("rule", "module", "label", "log"), "own"),
        params={"world": {"kind": "helper.World"}},
        inputs={},
        outputs={},
        version=1,
        provenance="provenance/own.json",
        code={"helper.py": code_hash("helper.py")},
        data_files={"tasks.txt": data_hash("tasks.txt")},
    )
    job_file(job.provenance).parent.mkdir(parents=True)
    job_file(job.provenance).write_text(job.model_dump_json())
    return job


def run(work):
    return subprocess.run([sys.executable, "-c", PROGRAM.format(work)], capture_output=True)


def test_a_smaller_retry_is_recorded_in_the_provenance(job):
    assert run("if backoff.divisor == 1: raise MemoryError").returncode == 0
    (warning,) = json.loads(job.provenance.read_text())["warnings"]
    assert "ran out of memory, and goes on at 1/2" in warning


def test_a_job_records_its_own_time_and_peak_memory(job):
    run("import time; held = b'x' * (900 << 20); time.sleep(0.3)")
    spent = json.loads(spent_file(job.log).read_text())
    assert spent["peak_mb"] > 900 and spent["ended"] - spent["started"] > 0.3


@pytest.mark.parametrize("file", ["helper.py", "tasks.txt"])
def test_a_job_is_not_finished_if_its_code_or_data_changes_while_it_runs(job, file):
    result = run(f"Path('{file}').write_text('LIMIT = 2')")
    assert f"{file} changed while the study was running" in result.stderr.decode()
    assert result.returncode == 2 and not job.provenance.exists()


def test_modules_loaded_by_name_or_through_sys_path_join_the_provenance(job, tmp_path_factory):
    common = tmp_path_factory.mktemp("common")
    for file in (Path("checker.py"), common / "shared.py", common / "unused.py"):
        file.touch()
        os.utime(file, (0, 0))
    work = (
        f"sys.path.append('{common}'); import helper, numpy; sys.path.pop(); __import__('checker')"
    )
    assert run(work).returncode == 0
    expected = {"helper.py", "checker.py", os.path.relpath(common / "shared.py")}
    assert set(json.loads(job.provenance.read_text())["code"]) == expected


def test_the_drafts_of_a_killed_job_are_removed(job):
    Path("provenance").mkdir()
    Path("provenance/.draft-0123abcd-own.json").touch()
    run("pass")
    assert list(Path("provenance").iterdir()) == [job.provenance]
