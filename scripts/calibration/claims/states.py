"""What a profile says of a network's states: fixed points, clusters and regression axes."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from calibration.scenario import Outcome, Scenario
from trialflow.analysis.states.alignment import aligned
from trialflow.analysis.states.regression_axes import fit_axes, verdicts
from trialflow.specs.catalogue.state_options import FixedPointOptions, TaskVarianceOptions

UNITS, TRIALS, NULL_DRAWS = 32, 200, 20
STABLE, CLUSTERS = "A network has several stable fixed points", "Units form clusters"
CODED = "A variable has an axis"


def _rate_step(weights: Any, state: Any) -> Any:
    import jax.numpy as jnp

    into, out_of, disorder = weights
    return state + 0.2 * (out_of @ jnp.tanh(state @ into) + jnp.tanh(disorder @ state) - state)


def _stable_points(gain: float, rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
    """Three directions excite themselves by `gain`, beside weak random weights.

    Below a gain of 0.9 the map contracts, and so has one fixed point. Well above, it has 8 stable
    ones, and only that count is a success.
    """
    from jax.tree_util import Partial

    from trialflow.analysis.states.fixed_points import find_points, spread_of

    for _ in range(studies):
        directions = np.linalg.qr(rng.normal(size=(UNITS, 3)))[0]
        disorder = 0.09 * np.linalg.qr(rng.normal(size=(UNITS, UNITS)))[0]
        corners = np.array([*itertools.product((-1, 1), repeat=3)]) @ directions.T
        visited = corners[rng.integers(8, size=TRIALS)] * rng.random((TRIALS, 1))
        step = Partial(_rate_step, (gain * directions, directions, disorder))
        found = find_points(step, visited, spread_of(visited), 20, FixedPointOptions(reach=2))
        stable = sum((each.kind, each.stability) == ("fixed", "stable") for each in found.points)
        yield Outcome(stable == 8 if gain > 1 else stable != 1)


def _mixed(tasks: int, rng: np.random.Generator) -> Any:
    """[task, unit, latent]: each task has three latent variables, which all units mix at random."""
    return rng.normal(size=(tasks, UNITS, 3)) * rng.lognormal(0, 0.3, (tasks, 1, 1))


def _with_variances(variances: Any, rng: np.random.Generator) -> Any:
    loadings = _mixed(variances.shape[1], rng)
    return loadings * np.sqrt(variances.T / (loadings**2).sum(axis=2))[..., None]


def _graded(rng: np.random.Generator) -> Any:
    """Each unit prefers a place on a line of four tasks, and all places are equally likely."""
    places = rng.uniform(0, 3, (UNITS, 1))
    return _with_variances(np.exp(-((places - np.arange(4)) ** 2) / 8), rng)


def _curved(rng: np.random.Generator) -> Any:
    """As `_graded`, but so narrowly tuned among eight tasks that the units lie along a curve."""
    places = rng.uniform(0, 7, (UNITS, 1))
    return _with_variances(np.exp(-((places - np.arange(8)) ** 2) / 2), rng)


def _scattered(rng: np.random.Generator) -> Any:
    return _with_variances(rng.lognormal(0, 1, (UNITS, 4)), rng)


def _planted(rng: np.random.Generator) -> Any:
    profiles = np.array([[1, 1, 0.1, 0.1], [0.1, 0.1, 1, 0.1], [0.1, 0.1, 0.1, 1], [1, 1, 1, 1]])
    return _with_variances(profiles[np.arange(UNITS) % 4] * rng.lognormal(0, 0.2, (UNITS, 4)), rng)


def _clusters(
    network: Callable[[np.random.Generator], Any], rng: np.random.Generator, studies: int
) -> Iterator[Outcome]:
    from trialflow.operations.cognitive.states.task_variance import cluster_tables

    for study in range(studies):
        loadings = network(rng)
        names, options = [*map(str, range(len(loadings)))], TaskVarianceOptions(NULL_DRAWS, study)
        tables = cluster_tables(loadings @ loadings.swapaxes(1, 2), names, options)
        yield Outcome(bool(tables["cluster_test"]["is_clustered"].item()))


def _coding(effect: float, rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
    """The first variable is strongly coded. The second goes with it, and has its own `effect`."""
    step = np.arange(12)
    for _ in range(studies):
        lengths = rng.integers(2, 7, (TRIALS, 1))
        alignment = aligned((step == 0) | (step == lengths), step < lengths + 6)
        first = rng.choice([-1.0, 1.0], TRIALS)
        second = first + rng.normal(size=TRIALS)
        directions = np.linalg.qr(rng.normal(size=(UNITS, 2)))[0].T
        signal = np.column_stack([3 * first, effect * second]) @ directions
        noise = rng.normal(size=(12, TRIALS, UNITS)).cumsum(axis=0) / 3
        activity = noise + (step >= lengths).T[..., None] * signal
        axes = fit_axes(activity, np.column_stack([first, second]), alignment)
        own = axes[1]
        is_shown = alignment.phase_numbers[own.moment]
        truth = is_shown * effect * second.std() * (own.weights @ directions[1])
        yield Outcome(bool(verdicts(axes)[1][1]), own.ci_lower <= truth <= own.ci_upper)


SCENARIOS = [
    Scenario(
        STABLE, "32 units with one, which is approached slowly", partial(_stable_points, 0.9), 40
    ),
    Scenario(
        STABLE, "a memory of 3 bits; exactly 8 are found", partial(_stable_points, 2), 40, 0, 0.95
    ),
    Scenario(
        CLUSTERS, "32 units that mix 2 tasks at random", partial(_clusters, partial(_mixed, 2)), 60
    ),
    Scenario(
        CLUSTERS, "32 units that mix 8 tasks at random", partial(_clusters, partial(_mixed, 8)), 60
    ),
    Scenario(CLUSTERS, "an even gradient over 4 tasks", partial(_clusters, _graded), 60),
    Scenario(CLUSTERS, "an even curve through 8 tasks", partial(_clusters, _curved), 60),
    Scenario(CLUSTERS, "independent lognormal variances", partial(_clusters, _scattered), 60),
    Scenario(CLUSTERS, "4 clusters of 8 units", partial(_clusters, _planted), 40, 3, 0.9),
    Scenario(CODED, "a variable that only goes with a coded one", partial(_coding, 0), 300, 20),
    Scenario(
        CODED, "an effect of its own, as large as the noise", partial(_coding, 1), 300, 10, 0.9
    ),
]
