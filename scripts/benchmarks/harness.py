"""Run a measurement in a process of its own, and report it against its target."""

import os
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import TypeVar

T = TypeVar("T")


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


def peak_gigabytes(who: int = resource.RUSAGE_SELF) -> float:
    """The largest resident size that this process, or any one of its descendants, has had."""
    peak = resource.getrusage(who).ru_maxrss
    return peak / 1e9 if sys.platform == "darwin" else peak * 1024 / 1e9


def verdict(line: str, target: str, met: bool) -> bool:
    print(f"{line}; target {target}: {'met' if met else 'MISSED'}", flush=True)
    return met
