"""Which code a job's results depend on, and when two versions of it are the same."""

import json
import re
import runpy
import sys

import pytest

from winnow.config.load import ROOT
from winnow.study.reruns import code


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code.user_code.cache_clear()

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


def test_the_record_of_released_code_is_current():
    todays = runpy.run_path(ROOT / "scripts/record_released_code.py")["todays_code"]()
    cure = "raise the version of each rule whose results change, and then run `make versions`"
    assert json.loads(code.RELEASED.read_text()) == todays, cure


def test_the_changelog_names_each_rule_whose_version_was_raised():
    text = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    versions = re.findall(r"^rule (\w+):.*?version=(\d+)", text, re.M | re.S)
    assert len(versions) == text.count("\nrule ") > 30
    changelog = (ROOT / "CHANGELOG.md").read_text()
    for rule, version in versions:
        assert version == "1" or f"`{rule}` is now at version {version}" in changelog


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("rollout/execute.py", {"rollout", "verify", "evaluate"}),
        ("rollout/dialogue.py", {"rollout", "evaluate"}),
        ("model/serving/client.py", {"rollout", "evaluate"}),
        ("sandbox/bubblewrap/toolbox.ssh", {"rollout", "verify", "evaluate"}),
        ("sandbox/disk_image.py", {"rollout", "verify", "evaluate"}),
        ("worlds/disk/judge.py", {"rollout", "verify", "evaluate"}),
        ("model/loading.py", {"rehearse", "train_lora", "rollout", "evaluate"}),
        ("rollout/rehearsal.txt", {"rehearse"}),
        ("rollout/evaluation/probe.txt", {"evaluate"}),
        ("model/training/packing.py", {"train_lora"}),
        ("rollout/verify.py", {"verify"}),
        ("results/figures/canvas.py", set()),
        ("config/settings.py", set()),
    ],
)
def test_a_file_joins_the_fingerprint_of_the_costly_stages_that_run_it(file, stages):
    costly = ("rehearse", "train_lora", "rollout", "verify", "evaluate")
    assert {stage for stage in costly if f"winnow/{file}" in code.stage_code(stage)} == stages


def test_a_stages_code_has_its_data_and_the_rules_defaults_but_no_editors_copy(
    project, tmp_path, monkeypatch
):
    assert "winnow/config/retention_spec.py" in code.stage_code("retain")
    project({f"winnow/study/stages/own.{end}": "" for end in ("py", "txt", "py~", "py.orig")})
    monkeypatch.setattr(code, "_SOURCE", tmp_path)
    assert [name.rpartition("/")[2] for name in code.stage_code("own")] == ["own.py", "own.txt"]


def test_a_users_code_has_all_that_it_imports_from_the_project_and_no_library(
    project, tmp_path, monkeypatch
):
    imports = "import json, numpy, installed, editable, lib.deep\nfrom winnow.worlds import *\n"
    project(
        {
            "mine/__init__.py": "",
            "mine/world.py": f"{imports}from . import near\ndef check():\n    import late",
            "mine/near.py": "from .far import *",
            "mine/far.py": "from mine import world",
            "lib/deep.py": "",
            "late.py": "",
            "unused.py": "",
            "site/installed.py": "",
            "site/installed-1.dist-info/RECORD": "",
            "elsewhere/editable.py": "",
        }
    )
    monkeypatch.setattr(sys, "path", [*sys.path, "site", "elsewhere"])
    expected = "mine/__init__ mine/world mine/near mine/far lib/deep late editable"
    assert set(code.user_code("mine.world.World")) == {f"{it}.py" for it in expected.split()}


def test_comments_docstrings_and_layout_change_no_hash_and_all_else_does(project):
    def hash_of(source):
        project({f"{len(source)}.py": source})
        return code.code_hash(f"{len(source)}.py")

    plain = hash_of("def rule(history):\n    return [0]\n")
    assert hash_of('def rule(history):\n    """None."""\n\n    return [ 0 ]  # none\n') == plain
    others = [hash_of(f"def rule(history):\n    return [{it}]\n") for it in ("", "0.0", "False")]
    assert len({plain, *others}) == 4


def test_a_hash_is_the_same_in_every_python(project):
    """Python 3.11 to 3.14 gave this value. Their own `ast.dump` and `ast.unparse` differ on it."""
    source = """
@decorated
class A(B, flag=True):
    def f(self, *, key=None):
        return f"{self['a']!r:>{key}} {key=} {'é'}", u"text", lambda: (yield)
"""
    project({"sample.py": source})
    assert code.code_hash("sample.py") == "d20280663c76d468"
