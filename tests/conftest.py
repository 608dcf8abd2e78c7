import pytest
from hypothesis import settings

from winnow.config import ModelSettings, SamplingSettings, SandboxSettings, WorldSettings
from winnow.sandbox.bubblewrap import Bubblewrap
from winnow.worlds.disk import DiskWorld

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sandbox():
    return Bubblewrap(SandboxSettings())


@pytest.fixture(scope="session")
def world(sandbox):
    return DiskWorld(WorldSettings(), sandbox)


@pytest.fixture(scope="session")
def base_policy():
    """The real base model."""
    from winnow.policy.local import LocalPolicy

    return LocalPolicy.load(ModelSettings(device="cpu", dtype="float32"), SamplingSettings())


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    return request.param
