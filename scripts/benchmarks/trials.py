"""The speed of `batch_sample` against braintools, timed in turn in one process."""

import time
from importlib.util import find_spec
from statistics import median
from typing import Any

import jax

from benchmarks.harness import isolated, verdict

BATCH = 256
ROUNDS = 15
FIRST_BATCH_ROUNDS = 3
TARGETS = {
    "PerceptualDecisionMaking": 3,
    "ContextDecisionMaking": 3,
    "DelayMatchSample": 2,
    "IntervalDiscrimination": 2,
}
"""At a dt of 1 ms. At 20 ms, and to the first batch, the target is 1."""


def _library(theirs: bool, dt_ms: float) -> Any:
    if theirs:
        import brainstate
        import brainunit
        from braintools import cogtask as peer

        brainstate.environ.set(dt=dt_ms * brainunit.ms)
        return peer
    from trialflow import cogtask

    cogtask.environ.set(dt=dt_ms * cogtask.units.ms)
    return cogtask


def _seconds_per_batch(task: Any, batches: int) -> float:
    start = time.perf_counter()
    for number in range(batches):
        jax.block_until_ready(task.batch_sample(BATCH, start_index=number * BATCH))
    return (time.perf_counter() - start) / batches


def _steady(name: str, dt_ms: float) -> list[tuple[float, float]]:
    ours, theirs = (getattr(_library(side, dt_ms), name)(seed=0) for side in (False, True))
    batches = 5 if dt_ms == 1 else 50
    rounds = [
        (_seconds_per_batch(ours, batches), _seconds_per_batch(theirs, batches))
        for _ in range(1 + ROUNDS)
    ]
    return rounds[1:]


def _first(name: str, theirs: bool) -> float:
    """From building the task to its first batch, in a process that has compiled nothing of it."""
    library = _library(theirs, 1)
    jax.block_until_ready(jax.numpy.zeros(1))
    start = time.perf_counter()
    jax.block_until_ready(getattr(library, name)(seed=0).batch_sample(BATCH))
    return time.perf_counter() - start


def _compared(what: str, rounds: list[tuple[float, float]], target: float) -> bool:
    ratio = median(theirs / ours for ours, theirs in rounds)
    ours, theirs = (1e3 * median(times) for times in zip(*rounds, strict=True))
    line = f"{what}: {ratio:.1f} × braintools ({ours:,.2f} against {theirs:,.2f} ms)"
    return verdict(line, f"{target} ×", ratio >= target)


def speed() -> bool:
    if find_spec("braintools") is None:
        print("trials: NOT MEASURED; first run scripts/env python -m pip install -e '.[benchmark]'")
        return False
    met = []
    for name, target in TARGETS.items():
        met.append(_compared(f"{name} at 1 ms", isolated(_steady, name, 1), target))
        met.append(_compared(f"{name} at 20 ms", isolated(_steady, name, 20), 1))
        firsts = [
            (isolated(_first, name, False), isolated(_first, name, True))
            for _ in range(FIRST_BATCH_ROUNDS)
        ]
        met.append(_compared(f"{name} to the first batch", firsts, 1))
    return all(met)
