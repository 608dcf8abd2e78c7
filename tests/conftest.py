import pytest
from hypothesis import settings

from winnow.config import SandboxSettings
from winnow.sandbox.bubblewrap import Bubblewrap

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sandbox():
    return Bubblewrap(SandboxSettings())
