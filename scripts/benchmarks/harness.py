"""Run a measurement in a process of its own, and report it against its target."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
TRIALFLOW = sys.executable, "-m", "trialflow.cli"
RUN = *TRIALFLOW, "run", "--", "--cores=2"


def isolated(measure: Callable[..., T], *arguments: object, one_core: bool = False) -> T:
    """Call `measure` in a new process, which on Linux can be held to one core from its start."""
    allowed = os.sched_getaffinity(0) if one_core and sys.platform == "linux" else None
    if allowed:
        os.sched_setaffinity(0, {min(allowed)})
    try:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(measure, *arguments).result()
    finally:
        if allowed:
            os.sched_setaffinity(0, allowed)


def timed(folder: Path, *command: str | Path, **environment: str) -> float:
    """The seconds that a command takes on the clock."""
    start = time.perf_counter()
    subprocess.run(
        command, cwd=folder, env=os.environ | environment, check=True, capture_output=True
    )
    return time.perf_counter() - start


@contextmanager
def study(config: str) -> Iterator[Path]:
    """Lend a new folder with this experiment in it."""
    with tempfile.TemporaryDirectory() as name:
        Path(name, "config.yaml").write_text(config, "utf-8")
        yield Path(name)


def children_seconds() -> float:
    """The CPU time of all the processes that this one has started, and that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def peak_gigabytes(who: int = resource.RUSAGE_SELF) -> float:
    """The largest resident size that this process, or any one of its descendants, has had."""
    peak = resource.getrusage(who).ru_maxrss
    return peak / 1e9 if sys.platform == "darwin" else peak * 1024 / 1e9


def verdict(line: str, target: str, met: bool) -> bool:
    print(f"{line}; target {target}: {'met' if met else 'MISSED'}", flush=True)
    return met
