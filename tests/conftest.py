import gc
import os
from contextlib import ExitStack
from unittest import mock

import jax
import pytest
from hypothesis import settings

from support.projects import run
from support.running import one_process_path
from trialflow import DEFAULT_REGISTRY
from trialflow.engine import program

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # as in jobs: tracing with JAX makes many objects, and little garbage


@pytest.fixture
def float64():
    with jax.enable_x64():
        yield


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """One for all workers, so that the kernel and each program are compiled once."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
        patch.setenv("XDG_CACHE_HOME", str(shared / "cache"))
        jax.config.update("jax_compilation_cache_dir", str(shared / "programs"))
        jax.config.update("jax_compilation_cache_max_size", 2**32)  # a limit makes JAX lock it
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.15)
        jax.config.update("jax_persistent_cache_enable_xla_caches", "none")
        yield


@pytest.fixture(scope="module", autouse=True)
def own_registry():
    """The parts that one module's plugins add are gone for the next."""
    with ExitStack() as stack:
        for table in DEFAULT_REGISTRY._tables.values():
            stack.enter_context(mock.patch.dict(table))
        yield


@pytest.fixture(scope="session")
def one_process(tmp_path_factory):
    """As `run`, but `trialflow` does without Snakemake, unless it is given arguments for it."""
    path = one_process_path(tmp_path_factory.mktemp("bin"))
    return lambda *arguments: run(*arguments, env=os.environ | {"PATH": path})


@pytest.fixture(scope="module")
def unoptimised():
    """Halves the time of a module that compiles much and runs little.

    It is not for promises about exact bits, which the optimiser is what might break.
    """
    jax.jit(abs)(0)  # XLA reads its flags once, and this process must not keep the children's
    level = {"xla_backend_optimization_level": 0}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(program, "_CPU_OPTIONS", level)
        patch.setattr(program, "_CPU_START_OPTIONS", level)
        patch.setenv("XLA_FLAGS", "--xla_backend_optimization_level=0")  # for child processes
        jax.config.update("jax_disable_most_optimizations", True)
        yield
    jax.config.update("jax_disable_most_optimizations", False)
    program.program_for.cache_clear()
    jax.clear_caches()  # it would hand later modules these programs, which round differently
