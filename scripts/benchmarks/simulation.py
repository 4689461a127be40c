"""The speed and memory of `evaluate`.

Speeds are multiples of the yardstick, timed in turn on the same core, because absolute times drift.
"""

import time
from statistics import median

import trialflow
from benchmarks import yardstick
from benchmarks.harness import isolated, peak_gigabytes, verdict
from trialflow import DEFAULT_REGISTRY, CompositionSpec, EvaluationSpec, EvaluationTarget

ROUNDS = 5
SPEED_TARGET = 7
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


def _speed(composition: CompositionSpec, blocks: int, yardstick_nodes: int, target: float) -> bool:
    """One core, at the task's default horizon, with the wiring of every trial included."""
    work = composition, blocks, yardstick_nodes
    compilation, rounds = isolated(_time_against_yardstick, *work, one_core=True)
    ratios = [ours / baseline for ours, baseline in rounds]
    ours, baseline = map(median, zip(*rounds, strict=True))
    line = (
        f"{composition.id}: {median(ratios):.1f} × the {yardstick_nodes}-node yardstick per core "
        f"(range {min(ratios):.1f} to {max(ratios):.1f}; {ours:,.0f} against {baseline:,.0f} "
        f"ticks/s; compilation {compilation:.1f} s apart)"
    )
    return verdict(line, f"{target} ×", median(ratios) >= target)


def speed() -> bool:
    met = [
        _speed(DEFAULT_REGISTRY.composition_spec(preset), blocks, nodes, SPEED_TARGET)
        for preset, blocks, nodes in (("falandays_tracking", 64, 200), ("falandays_pong", 6, 500))
    ]
    return all(met)


def networks() -> bool:
    met = [
        _speed(CompositionSpec(node, node, "tracking", nodes), 32, 200, target)
        for node, nodes, target in (("compartmental_structured", 60, 2), ("sorn", 200, 5))
    ]
    return all(met)


def _wall_seconds(preset: str, blocks: int) -> float:
    trialflow.evaluate(_target(preset, 1, horizon=1))
    start = time.perf_counter()
    trialflow.evaluate(_target(preset, blocks))
    return time.perf_counter() - start


def cores() -> bool:
    """How much sooner all cores finish than one. There is no target."""
    work = (_wall_seconds, "falandays_tracking", 128)
    gains = [isolated(*work, one_core=True) / isolated(*work) for _ in range(3)]
    print(f"falandays_tracking: all cores finish {median(gains):.2f} × as fast as one", flush=True)
    return True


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
