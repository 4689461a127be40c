import gc
import os

import jax
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # as in jobs: tracing with JAX makes many objects, and little garbage


@pytest.fixture
def float64():
    with jax.enable_x64():
        yield


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """One for all workers, so that the kernel and each job's program are compiled once."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
        patch.setenv("XDG_CACHE_HOME", str(shared / "cache"))
        yield
