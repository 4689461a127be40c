"""Fixed points, task variance and regression axes, where the answers are known."""

import itertools
from collections import Counter

import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_score

from trialflow.analysis.states import regression_axes, task_variance
from trialflow.analysis.states.alignment import ABSENT, aligned
from trialflow.analysis.states.fixed_points import find_points, spread_of
from trialflow.specs.catalogue.state_options import FixedPointOptions

pytestmark = pytest.mark.usefixtures("unoptimised")

TAU_MS = 100
WELL = brentq(lambda h: np.tanh(2 * h) - h, 0.5, 1)
"""Where a unit that excites itself by 2 comes to rest."""


def linear(rates, drive, dt_s, state):
    return state + dt_s * (rates @ state + drive)


def memory(directions, leak, state):
    """Bistable along each of some orthogonal `directions` [unit, bit], and decaying elsewhere."""
    return state + leak * (directions @ jnp.tanh(2 * state @ directions) - state)


def ghost(gap, state):
    return state + 0.02 * (state**2 + gap)


def points_of(step, visited, dt_ms=20, **options):
    return find_points(
        step, visited, spread_of(visited), dt_ms, FixedPointOptions(**options)
    ).points


def linear_points(rates, drive=(0, 0), **options):
    visited = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    return points_of(Partial(linear, np.array(rates), np.array(drive), 0.02), visited, **options)


@pytest.mark.parametrize(
    ("rates", "stability", "modes"),
    [
        ([[-5, 0], [0, -10]], "stable", 0),
        ([[-5, 20], [-20, -5]], "stable", 0),
        ([[5, 0], [0, -10]], "saddle", 1),
        ([[5, 0], [0, 10]], "unstable", 2),
        ([[-5, 0], [0, -150]], "saddle", 1),  # it overshoots, as only a map can
    ],
)
def test_a_linear_system_has_one_point_with_its_eigenvalues(rates, stability, modes):
    [point] = linear_points(rates, (1, 2))
    np.testing.assert_allclose(point.state, np.linalg.solve(rates, [-1, -2]), atol=1e-7)
    expected = 1 + 0.02 * np.linalg.eigvals(rates)
    np.testing.assert_allclose(np.sort_complex(point.eigenvalues), np.sort_complex(expected))
    assert (point.kind, point.stability, point.unstable_modes) == ("fixed", stability, modes)


def test_a_line_attractor_is_a_row_of_marginal_points_and_a_drift_makes_them_slow():
    for drift, kind in ((0, "fixed"), (0.01, "slow")):
        points = linear_points([[0, 0], [0, -10]], (drift, 0))
        along, across = np.array([point.state for point in points]).T
        assert {(point.kind, point.stability) for point in points} == {(kind, "marginal")}
        assert np.ptp(along) > 1.7
        assert 0.08 < np.diff(np.sort(along)).min() < np.diff(np.sort(along)).max() < 0.25
        assert abs(across).max() < 0.01
    assert linear_points([[0, 0], [0, -10]], (1, 0)) == []


def test_a_point_that_no_trial_comes_near_is_left_out():
    assert linear_points([[-5, 0], [0, -5]], (25, 0)) == []
    [far] = linear_points([[-5, 0], [0, -5]], (25, 0), reach=10)
    assert far.distance == pytest.approx(4 / np.sqrt(2 / 3), rel=0.05)


def test_the_ghost_of_a_fixed_point_is_slow():
    visited = np.linspace(-1, 1, 50)[:, None]
    slowest, *others = points_of(Partial(ghost, 0.02), visited)
    assert {point.kind for point in (slowest, *others)} == {"slow"}
    assert slowest.state == pytest.approx(0, abs=1e-3)
    assert slowest.speed == pytest.approx(0.02 / visited.std(), rel=1e-3)


def test_where_nothing_is_slow_the_least_speed_is_given():
    visited = np.linspace(-1, 1, 50)[:, None]
    found = find_points(Partial(ghost, 0.7), visited, 1.0, 20, FixedPointOptions())
    assert found == ([], pytest.approx(0.7, rel=1e-4))


def test_a_saddle_is_not_merged_with_the_stable_point_beside_it():
    points = points_of(Partial(ghost, -1e-4), np.linspace(-1, 1, 50)[:, None])
    found = {point.stability: point.state.item() for point in points if point.kind == "fixed"}
    assert found == pytest.approx({"stable": -0.01, "unstable": 0.01}, abs=1e-6)


def test_a_bistable_unit_has_two_wells_and_a_ridge():
    points = points_of(Partial(memory, np.eye(1), 0.2), np.array([[-WELL], [WELL]]), reach=2)
    points.sort(key=lambda point: point.state[0])
    assert [point.state[0] for point in points] == pytest.approx([-WELL, 0, WELL], abs=1e-7)
    assert [point.stability for point in points] == ["stable", "unstable", "stable"]


@pytest.mark.parametrize(("units", "dt_ms"), [(8, 20), (8, 0.5), (32, 20)])
def test_a_three_bit_memory_has_its_cube_at_any_size_and_time_step(units, dt_ms):
    directions = np.linalg.qr(np.random.default_rng(0).normal(size=(units, 3)))[0]
    corners = WELL * np.array([*itertools.product((-1, 1), repeat=3)]) @ directions.T
    step = Partial(memory, directions, dt_ms / TAU_MS)
    points = points_of(step, corners, dt_ms, reach=2, starts=1_000)
    assert {point.kind for point in points} == {"fixed"}
    assert Counter(point.unstable_modes for point in points) == {0: 8, 1: 12, 2: 6, 3: 1}
    stable = [point.state for point in points if point.stability == "stable"]
    assert cdist(corners, stable).min(axis=1).max() < 1e-7


def two_phases(first_lengths, second=4):
    """The alignment of trials whose first phase varies in length."""
    step, lengths = np.arange(max(first_lengths) + second), np.array(first_lengths)[:, None]
    return aligned((step == 0) | (step == lengths), step < lengths + second)


def test_trials_are_lined_up_at_each_phase_for_as_long_as_half_of_them_last():
    alignment = two_phases([1, 2, 5], second=2)
    assert alignment.steps.tolist() == [[0, 0, 0], [ABSENT, 1, 1], [1, 2, 5], [2, 3, 6]]
    assert alignment.phase_numbers.tolist() == [0, 0, 1, 1]


def test_task_variance_leaves_out_fixation_and_its_length():
    lengths, stimuli = np.array([2, 2, 6, 6]), np.array([-1.0, 1, -1, 1])
    is_shown = np.arange(10)[:, None] >= lengths
    inputs = is_shown * stimuli
    activity = np.stack([3 * inputs, is_shown, inputs + ~is_shown * lengths], axis=2)
    covariance = task_variance.task_covariance(activity, inputs[..., None], two_phases(lengths))
    np.testing.assert_allclose(covariance, [[9, 0, 3], [0, 0, 0], [3, 0, 1]])


PROFILES = np.array([[1, 0.05, 0.05], [1, 0.6, 0.6], [0.05, 1, 0.05], [0.05, 0.05, 1]])


def planted(rng):
    """Four clusters of 12 units, of any gain, and then three silent units."""
    labels = rng.permutation(np.arange(48) % 4)
    variances = PROFILES[labels] * rng.lognormal(0, 0.1, (48, 3)) * rng.lognormal(0, 1, (48, 1))
    return np.vstack([variances, 1e-6 * rng.random((3, 3))]), [*(1 + labels), 0, 0, 0]


def test_planted_clusters_are_found_and_numbered_by_their_task():
    variances, labels = planted(np.random.default_rng(0))
    found = task_variance.clusters_of(variances)
    assert found.labels.tolist() == labels
    profiles = task_variance.normalised(variances[:48])
    assert found.silhouettes[4] == pytest.approx(silhouette_score(profiles, labels[:48]))
    covariances = np.array([np.diag(column) for column in variances.T])
    assert task_variance.against_nulls(covariances, found, 24, 0).p_value == 1 / 25


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_a_bent_surface_has_its_own_dimension(dimensions):
    angles = np.random.default_rng(0).uniform(0, 3, (400, dimensions))
    bent = np.hstack([np.sin(angles), np.cos(angles), np.sin(2 * angles)])
    assert task_variance.local_dimension(bent) == dimensions


def test_units_along_a_curve_are_no_clusters():
    places = np.linspace(0, 7, 40)[:, None]
    variances = np.exp(-((places - np.arange(8)) ** 2) / 2)
    covariances = np.array([np.diag(column) for column in variances.T])
    found = task_variance.clusters_of(variances)
    assert task_variance.against_nulls(covariances, found, 24, 0).p_value > 0.05


def test_the_order_of_the_units_does_not_change_their_clusters():
    rng = np.random.default_rng(0)
    variances, order = rng.random((60, 4)), rng.permutation(60)
    first, second = (task_variance.clusters_of(v).labels for v in (variances, variances[order]))
    assert adjusted_rand_score(first[order], second) == 1
    assert first[order].tolist() == second.tolist()


@pytest.mark.parametrize(
    ("variances", "labels"),
    [
        (np.arange(12.0)[:, None], [0] + [1] * 11),
        (np.eye(3), [1, 1, 1]),
        (np.zeros((12, 2)), [0] * 12),
    ],
    ids=["one task", "few units", "all silent"],
)
def test_nothing_is_divided_that_cannot_be(variances, labels):
    found = task_variance.clusters_of(variances)
    assert (found.labels.tolist(), found.silhouettes) == (labels, {})


def test_a_variable_that_tells_nothing_new_is_left_out_with_the_reason():
    a, b, c = np.random.default_rng(0).normal(size=(3, 100))
    variables = {"a": a, "same": 0 * a, "b": b, "c": c, "sum": a + 2 * b + 1, "gaps": a * np.nan}
    kept, reasons = regression_axes.usable(variables)
    assert kept == ["a", "b", "c"]
    assert reasons == {
        "same": "never varies",
        "sum": "follows from a and b",
        "gaps": "is missing in some trials",
    }


def test_planted_axes_are_found_in_trials_of_any_length():
    rng = np.random.default_rng(0)
    lengths, variables = rng.integers(1, 6, 2_000), rng.choice([-1.0, 1.0], (2_000, 3))
    first, second = np.linalg.qr(rng.normal(size=(20, 2)))[0].T
    since = (np.arange(9)[:, None] - lengths)[..., None]
    activity = rng.normal(size=(9, 2_000, 20)) + 5
    activity += 3 * (since == 1) * variables[:, :1] * first
    activity += (since == 3) * variables[:, 1:2] * (4 * first + 2 * second)
    alignment = two_phases(lengths)
    onset = np.argmax(alignment.phase_numbers)

    axes = regression_axes.fit_axes(activity, variables, alignment)
    assert [axis.moment - onset for axis in axes[:2]] == [1, 3]
    assert min(axes[0].weights @ first, axes[1].weights @ second) > 0.98
    weights = np.array([axis.weights for axis in axes])
    np.testing.assert_allclose(weights @ weights.T, np.eye(3), atol=1e-12)
    assert [axis.slope for axis in axes] == pytest.approx([3, 2, 0], abs=0.25)
    assert axes[0].explained == pytest.approx(0.9, abs=0.02)
    assert regression_axes.verdicts(axes)[1].tolist() == [True, True, False]

    means = regression_axes.mean_trajectories(activity @ weights.T, variables[:, 0], alignment)
    high = {mean.moment - onset: mean.projections[0] for mean in means if mean.level == 1}
    assert [high[moment] for moment in range(4)] == pytest.approx([0, 3, 0, 0], abs=0.4)


def test_noise_in_many_units_does_not_look_like_coding():
    """On the trials that it was fitted to, this axis would part the levels by about 4."""
    rng = np.random.default_rng(0)
    activity, variable = rng.normal(size=(5, 200, 400)), rng.choice([-1.0, 1.0], (200, 1))
    alignment = two_phases([1] * 200)
    [axis] = regression_axes.fit_axes(activity, variable, alignment)
    projections = activity @ axis.weights[:, None]
    means = regression_axes.mean_trajectories(projections, variable[:, 0], alignment)
    assert max(abs(mean.projections[0]) for mean in means) < 0.4
    assert not regression_axes.verdicts([axis])[1].any()


def test_a_variable_that_moves_nothing_new_has_no_axis():
    variables = np.random.default_rng(0).normal(size=(40, 2))
    activity = np.ones((5, 1, 3)) * variables.sum(axis=1)[:, None]
    first, second = regression_axes.fit_axes(activity, variables, two_phases([1] * 40))
    assert first.weights == pytest.approx([3**-0.5] * 3)
    assert not second.weights.any()
    assert regression_axes.verdicts([first, second])[1].tolist() == [True, False]
