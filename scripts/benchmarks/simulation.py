"""The speed and memory of `evaluate`.

Speeds are multiples of the yardstick, timed in turn on the same core, because absolute times drift.
"""

import os
import time
from collections import defaultdict
from dataclasses import replace
from statistics import median
from unittest import mock

import trialflow
from benchmarks import yardstick
from benchmarks.harness import isolated, peak_gigabytes, verdict
from trialflow import DEFAULT_REGISTRY, CompositionSpec, EvaluationSpec, EvaluationTarget
from trialflow.nodes.kernel.building import VARIABLE, library
from trialflow.nodes.kernel.reservoir import supported

ROUNDS = 5
PRESETS = (("falandays_tracking", 256, 200), ("falandays_pong", 16, 500))
"""Each with the trials of a round, and its nodes."""
SPEED_TARGETS = {"avx512": 40, "avx2": 30, "portable": 15, "off": 7}
CORES_TARGET = 1.6
CORES_ROUNDS = 15
"""Its two timings are seconds apart, and on a shared machine either may be off by a third."""
SIZES, DEGREE, SCALING_TARGET = (100, 200, 500, 1_000, 2_000, 5_000), 20, 2
MEMORY_TARGET_GB = 1.5


def _target(
    what: str | CompositionSpec, blocks: int, seed: int = 0, horizon: int | None = None
) -> EvaluationTarget:
    evaluation = EvaluationSpec(blocks=blocks, root_seed=seed, horizon=horizon)
    composition = DEFAULT_REGISTRY.composition_spec(what) if isinstance(what, str) else what
    return EvaluationTarget(composition.id, composition, evaluation)


def _time_against_yardstick(
    composition: CompositionSpec, blocks: int, yardstick_nodes: int
) -> tuple[float, list[tuple[float, float]]]:
    """The seconds of a first call, and each round's ticks per CPU second: ours, the yardstick's."""
    evaluate = trialflow.evaluate
    ticks = blocks * DEFAULT_REGISTRY.task_spec(composition.task).default_horizon
    start = time.process_time()
    evaluate(_target(composition, 1, horizon=1))
    compilation = time.process_time() - start
    rounds = []
    for seed in range(ROUNDS):
        baseline = yardstick.ticks_per_cpu_second(yardstick_nodes)
        start = time.process_time()
        evaluate(_target(composition, blocks, seed))
        rounds.append((ticks / (time.process_time() - start), baseline))
    return compilation, rounds


def _speed(
    composition: CompositionSpec, blocks: int, yardstick_nodes: int, target: float, kernel: str = ""
) -> bool:
    """One core, at the task's default horizon, with the wiring of every trial included."""
    work = composition, blocks, yardstick_nodes
    with mock.patch.dict(os.environ, {VARIABLE: kernel}):
        compilation, rounds = isolated(_time_against_yardstick, *work, one_core=True)
    ratios = [ours / baseline for ours, baseline in rounds]
    ours, baseline = map(median, zip(*rounds, strict=True))
    line = (
        f"{composition.id}{kernel and f', kernel {kernel}'}: {median(ratios):.1f} × the "
        f"{yardstick_nodes}-node yardstick per core (range {min(ratios):.1f} to {max(ratios):.1f}; "
        f"{ours:,.0f} against {baseline:,.0f} ticks/s; compilation {compilation:.1f} s apart)"
    )
    return verdict(line, f"{target} ×", median(ratios) >= target)


def speed() -> bool:
    """With each set of instructions that this processor has, and then without the kernel."""
    built = library()
    met = [
        _speed(DEFAULT_REGISTRY.composition_spec(preset), blocks, nodes, SPEED_TARGETS[name], name)
        for name in [*(supported(built) if built else ()), "off"]
        for preset, blocks, nodes in PRESETS
    ]
    return all(met)


def networks() -> bool:
    met = [
        _speed(CompositionSpec(node, node, "tracking", nodes), 32, 200, target)
        for node, nodes, target in (("compartmental_structured", 60, 2), ("sorn", 200, 5))
    ]
    return all(met)


def _wall_seconds(preset: str, blocks: int, threads: int) -> float:
    trialflow.evaluate(_target(preset, 1, horizon=1))
    start = time.perf_counter()
    trialflow.evaluate(_target(preset, blocks), threads=threads)
    return time.perf_counter() - start


def cores() -> bool:
    """Each timing has its own process, since XLA sizes its threads by the cores at its start."""
    met = []
    for preset, blocks, _ in PRESETS:
        gains = [
            isolated(_wall_seconds, preset, 2 * blocks, 1, one_core=True)
            / isolated(_wall_seconds, preset, 2 * blocks, 2)
            for _ in range(CORES_ROUNDS)
        ]
        spread = f"range {min(gains):.2f} to {max(gains):.2f}"
        line = f"{preset}: two cores are {median(gains):.2f} × as fast as one ({spread})"
        met.append(verdict(line, f"{CORES_TARGET} ×", median(gains) >= CORES_TARGET))
    return all(met)


def _synapse_nanoseconds() -> dict[int, float]:
    """Of a synapse in a tick, at each size in turn, with the wiring of every trial included."""
    preset, rounds = DEFAULT_REGISTRY.composition_spec("falandays_tracking"), defaultdict(list)
    for _ in range(1 + ROUNDS):
        for n in SIZES:
            sized = replace(
                preset, n_nodes=n, parameters={**preset.parameters, "link_p": DEGREE / n}
            )
            blocks, start = 8 * max(1, 2_000 // n), time.process_time()
            trialflow.evaluate(_target(sized, blocks, horizon=2_000))
            rounds[n].append(1e9 * (time.process_time() - start) / (blocks * 2_000 * n * DEGREE))
    return {n: median(times[1:]) for n, times in rounds.items()}  # the first includes compilation


def scaling() -> bool:
    """If cost grew with nodes squared, a synapse would cost 50 times as much at the largest."""
    times = isolated(_synapse_nanoseconds, one_core=True)
    listed = ", ".join(f"{ns:.2f} at {n:,}" for n, ns in times.items())
    growth = times[SIZES[-1]] / times[SIZES[0]]
    line = f"ns a synapse and tick, by nodes: {listed}; the last is {growth:.2f} × the first"
    return verdict(line, f"under {SCALING_TARGET} ×", growth < SCALING_TARGET)


def _peak(blocks: int, horizon: int | None) -> float:
    trialflow.evaluate(_target("falandays_tracking", blocks, horizon=horizon))
    return peak_gigabytes()


def memory() -> bool:
    """The peak of a whole process, on all cores, as trials and then ticks grow."""
    few, many, long = (
        isolated(_peak, *size) for size in ((10, None), (10_000, None), (10, 200_000))
    )
    line = (
        f"falandays_tracking: peak memory {many:.2f} GB at 10,000 trials ({many / few:.2f} × that "
        f"at 10; a 100-fold horizon gives {long / few:.2f} ×)"
    )
    return verdict(line, f"under {MEMORY_TARGET_GB} GB", many < MEMORY_TARGET_GB)
