import errno
import json
import subprocess
import sys

import pytest

from winnow.errors import WinnowError
from winnow.study import Job, run

STAGE = """
import sys
from types import SimpleNamespace
from winnow.model.oom import OomBackoff
from winnow.study.stages._job import main

room = OomBackoff("Sampling", "")

def work():
    if room.divisor == 1:
        raise MemoryError

stage = SimpleNamespace(run=lambda _: room.run(work, lambda: True))
sys.modules["winnow.study.stages.cramped"] = stage
sys.exit(main("log", sys.argv[1]))
"""


def test_a_smaller_retry_is_recorded_in_the_provenance(tmp_path):
    job = Job("cramped", 1, "", {}, {}, {}, "provenance/cramped.json", "cramped", "log")
    subprocess.run([sys.executable, "-c", STAGE, job.to_json()], cwd=tmp_path, check=True)
    (warning,) = json.loads((tmp_path / job.provenance).read_text())["warnings"]
    assert "ran out of memory, and goes on at 1/2" in warning


def test_a_study_starts_on_a_file_system_with_no_locks(tmp_path, monkeypatch, capsys):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run.fcntl, "flock", unsupported)
    run.lock("study")
    assert "has no locks" in capsys.readouterr().err


def test_a_second_run_in_the_same_folder_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run.lock("study")
    run.lock("another")
    with pytest.raises(WinnowError, match="`study` is already running"):
        run.lock("study")
