"""What an agent costs, alone on Tracking and in groups on the torus."""

import math
import time
from statistics import median

import trialflow
from benchmarks.harness import isolated, verdict
from trialflow import DEFAULT_REGISTRY, CompositionSpec, EvaluationSpec, EvaluationTarget

ROUNDS, TARGET = 5, 0.5
USUAL, SIZES = 8, (1, 2, 8, 32, 128, 256)
AGENT_TICKS = 256_000
"""In each timing."""


def _group(agents: int) -> CompositionSpec:
    """The arena grows with the group, which keeps its density."""
    options = {"space_size": 15 * math.sqrt(agents / USUAL)}
    return CompositionSpec("group", "falandays", "torus", 200, {}, options, n_agents=agents)


def _rate(composition: CompositionSpec, seed: int) -> float:
    """Ticks of one agent in a CPU second, at the task's default horizon, with the wiring."""
    ticks = (composition.n_agents or 1) * DEFAULT_REGISTRY.task_spec(
        composition.task
    ).default_horizon
    evaluation = EvaluationSpec(blocks=AGENT_TICKS // ticks, root_seed=seed)
    start = time.process_time()
    trialflow.evaluate(EvaluationTarget("timed", composition, evaluation))
    return AGENT_TICKS / (time.process_time() - start)


def _shares() -> dict[int, list[float]]:
    alone = DEFAULT_REGISTRY.composition_spec("falandays_tracking")
    shares: dict[int, list[float]] = {agents: [] for agents in SIZES}
    for seed in range(1 + ROUNDS):
        for agents in SIZES:
            shares[agents].append(_rate(_group(agents), seed) / _rate(alone, seed))
    return {agents: own[1:] for agents, own in shares.items()}  # the first includes compilation


def agents() -> bool:
    shares = isolated(_shares, one_core=True)
    listed = ", ".join(f"{median(own):.2f} at {agents}" for agents, own in shares.items())
    print(f"an agent's rate on the torus over that on Tracking, by agents: {listed}", flush=True)
    usual = shares[USUAL]
    line = f"{USUAL} agents: {median(usual):.2f} (range {min(usual):.2f} to {max(usual):.2f})"
    return verdict(line, str(TARGET), median(usual) >= TARGET)
