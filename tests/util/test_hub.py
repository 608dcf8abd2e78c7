from pathlib import Path

import pytest

from winnow.config.settings import EmbedderSettings, ModelSettings
from winnow.errors import WinnowError
from winnow.records import read_record
from winnow.results.tables.io import StudyInfo
from winnow.util import hub

STUDIES = sorted((Path(__file__).parents[2] / "results" / "reference").rglob("study.json"))


@pytest.fixture(autouse=True)
def a_hub_that_gives_what_is_asked(monkeypatch):
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda name, revision, **_: f"/hub/{revision}"
    )


@pytest.mark.parametrize(
    ("settings", "field"),
    [(ModelSettings(), "model_revision"), (EmbedderSettings(), "embedder_revision")],
)
def test_a_default_model_is_taken_at_the_commit_of_every_reference_study(settings, field):
    measured = {getattr(read_record(file, StudyInfo), field) for file in STUDIES}
    assert measured == {hub.fetch(settings.name, settings.revision, "name")}
    assert measured == {hub.model_folder(settings.name, settings.revision).name}


def test_a_named_revision_is_kept_and_another_model_is_taken_at_main():
    assert hub.fetch(ModelSettings().name, "main", "name") == "main"
    other = ModelSettings(name="someone/else")
    assert hub.fetch(other.name, other.revision, "name") == "main"


def test_a_downloaded_file_is_found_and_a_failed_download_names_the_cure(tmp_path, monkeypatch):
    def unreachable(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr(hub, "HF_HUB_CACHE", tmp_path)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(WinnowError, match=r"(?s)model.onnx of `a/b`.*no network.*HF_HOME"):
        hub.model_file("a/b", "c0ffee", "model.onnx")
    file = tmp_path / "models--a--b/snapshots/c0ffee/model.onnx"
    file.parent.mkdir(parents=True)
    file.touch()
    assert hub.model_file("a/b", "c0ffee", "model.onnx") == file
