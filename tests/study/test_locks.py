import errno
import os
import subprocess
import sys

import pytest

from winnow.errors import WinnowError
from winnow.study import gpus, locks


def test_a_study_starts_on_a_file_system_with_no_locks(tmp_path, monkeypatch, capsys):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(locks.fcntl, "flock", unsupported)
    locks.lock_study(tmp_path / "results/study")
    assert "has no locks" in capsys.readouterr().err


def test_a_second_run_in_the_same_folder_is_refused(tmp_path):
    locks.lock_study(tmp_path / "results/study")
    locks.lock_study(tmp_path / "results/another")
    with pytest.raises(WinnowError, match="`study` is already running"):
        locks.lock_study(tmp_path / "results/study")


def test_jobs_that_run_together_get_different_gpus(tmp_path):
    script = (
        "import os, winnow.study.gpus as g; g.claim_gpu(); print(os.getenv(g._VISIBLE)); input()"
    )
    variables = os.environ | {"CUDA_VISIBLE_DEVICES": "3,5", gpus.WANTED: "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": variables}

    def start():
        job = subprocess.Popen([sys.executable, "-uc", script], cwd=tmp_path, **pipes)
        return job, job.stdout.readline().strip()

    (first, one), (second, other) = start(), start()
    first.communicate("\n")
    third, again = start()
    for job in (second, third):
        job.communicate("\n")
    assert (one, other, again) == ("3", "5", "3")
