import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from winnow.config.settings import ModelSettings, SamplingSettings, SandboxSettings, WorldSettings
from winnow.sandbox.bubblewrap.backend import Bubblewrap
from winnow.sandbox.registry import sandbox_of
from winnow.worlds.disk import DiskWorld

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The runs of the workflow take longest, so they start first."""
    items.sort(key=lambda item: item.get_closest_marker("study") is None)


@pytest.fixture(scope="session", autouse=True)
def own_embedding_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WINNOW_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def public_data():
    """Gives the path of a public data set, or skips."""
    folder = Path(os.environ.get("WINNOW_DATA", Path(__file__).parents[2] / "shared" / "data"))

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"needs {name} in the folder that WINNOW_DATA names")
        return folder / name

    return find


@pytest.fixture(scope="session")
def sandbox():
    return Bubblewrap(SandboxSettings())


@pytest.fixture(scope="session")
def world(sandbox):
    return DiskWorld(WorldSettings(), sandbox)


@pytest.fixture(scope="session")
def base_policy():
    """The real base model."""
    from winnow.model.sampling.local import LocalPolicy

    return LocalPolicy.load(ModelSettings(device="cpu", dtype="float32"), SamplingSettings())


@pytest.fixture(scope="session", params=["bubblewrap", "docker"])
def kind(request):
    """The settings that choose each sandbox."""
    base = os.environ.get("WINNOW_TEST_DOCKER")
    if request.param == "bubblewrap":
        return {}
    if not base:
        pytest.skip("needs a Docker engine, and a base image named in WINNOW_TEST_DOCKER")
    return {"kind": "docker", "base_image": base}


@pytest.fixture(scope="session")
def limited(kind):
    """Gives each sandbox, with some limits."""
    return cache(lambda **limits: sandbox_of(SandboxSettings(**kind, **{"seconds": 10} | limits)))
