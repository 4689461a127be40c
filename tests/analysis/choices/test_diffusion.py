"""Drift diffusion, against theory and against subjects who take each step of the walk."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from calibration.subjects.observers import COHERENCES, accumulator
from trialflow.analysis.choices.diffusion import Diffusion
from trialflow.analysis.choices.first_passage import collapsing_densities, fixed_density, time_grid
from trialflow.analysis.choices.model import CannotFit
from trialflow.specs.catalogue.choice_models.stimulus import DiffusionOptions

FIXED, COLLAPSING = (10, 0.75, 0.3, 0, 0), (10, 1.5, 0.2, 2, 1.8)


def fit(trials, **options):
    return Diffusion.fit(trials, DiffusionOptions(**options), np.random.default_rng(0))


def values(fitted):
    return np.array([each.value for each in fitted.parameters()])


@pytest.fixture(scope="module")
def monkey():
    """Its stimulus has no sign, and its choice is whether it was correct."""
    rng = np.random.default_rng(0)
    return accumulator(rng, rng.choice(COHERENCES, 6_000), FIXED, guess_span=4)


@pytest.fixture(scope="module")
def hurried():
    """Its stimulus is signed and continuous, and a tenth of its times are missing."""
    rng = np.random.default_rng(0)
    trials = accumulator(rng, rng.uniform(-0.4, 0.4, 6_000), COLLAPSING)
    trials.rt[::10] = math.nan
    return trials, fit(trials, collapse=True)


@pytest.mark.parametrize("drift", [-1.5, 0.2, 4])
def test_the_series_gives_the_known_share_and_mean_time(drift):
    times = np.linspace(0, 15, 30_001)
    upper, lower = (fixed_density(np.array(sign * drift), times, 0.8) for sign in (1, -1))
    assert integrate.trapezoid(upper, times) == pytest.approx(1 / (1 + math.exp(-1.6 * drift)))
    mean = integrate.trapezoid((upper + lower) * times, times)
    assert mean == pytest.approx(0.8 / drift * math.tanh(0.8 * drift))


def test_the_grid_approaches_the_series_as_the_square_of_its_steps():
    drifts, errors = np.array([-3.0, -1, 0, 1, 3]), []
    for times, cells in (time_grid(5), 80), (time_grid(5, 0.0025), 160):
        exact = fixed_density(drifts[:, None], times, 1.0)
        errors.append(abs(collapsing_densities(drifts, times, 1, 0, 0, cells) - exact).max())
    assert errors[0] < 0.02
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.1)


def test_it_recovers_fixed_bounds(monkey):
    assert values(fit(monkey)) == pytest.approx(FIXED[:3], rel=0.05)


def test_its_intervals_match_the_spread_of_fits_to_separate_trials(monkey):
    parts = [fit(monkey.counting(np.arange(6_000) % 20 == n), guess_span=4) for n in range(20)]
    errors = [[(own.upper - own.lower) / 3.92 for own in each.parameters()] for each in parts]
    spreads = np.std([*map(values, parts)], axis=0, ddof=1)
    assert spreads / np.mean(errors, axis=0) == pytest.approx(1, abs=0.5)  # 3 standard errors


def test_sessions_that_differ_in_speed_widen_its_intervals(monkey):
    session = np.arange(6_000) // 600
    uneven = replace(monkey, rt=monkey.rt + session / 100)
    one, ten = (
        [*fit(replace(uneven, session=own)).parameters()][2] for own in (0 * session, session)
    )
    assert ten.upper - ten.lower > 3 * (one.upper - one.lower)


def test_it_recovers_collapsing_bounds(hurried):
    """The bound, the leak and the non-decision time trade off, so they are less certain."""
    trials, fitted = hurried
    assert (abs(values(fitted) - COLLAPSING) < [1, 0.4, 0.08, 2.5, 0.3]).all()
    assert fitted.log_likelihood(trials) > fit(trials).log_likelihood(trials) + 300


def test_its_curves_and_draws_are_like_its_subject(hurried):
    trials, fitted = hurried
    curve = fitted.tables(trials)["chronometric"]
    for place, own in enumerate(np.array_split(np.argsort(trials.stimulus), 9)):
        assert curve["share"][place] == pytest.approx(trials.choice[own].mean(), abs=0.05)
        assert curve["rt_mean"][place] == pytest.approx(np.nanmean(trials.rt[own]), abs=0.03)
    drawn = fitted.reaction_times(trials, np.random.default_rng(1))
    is_error = (trials.stimulus > 0) != trials.choice
    for own in is_error, ~is_error:
        assert stats.ks_2samp(drawn[own], trials.rt[own], nan_policy="omit").pvalue > 0.001


def test_its_probabilities_are_of_choices_alone(monkey):
    fitted = fit(monkey)
    drift, bound, _ = values(fitted)
    other = replace(monkey, stimuli={"x": np.linspace(-1, 1, len(monkey))}, rt=None)
    expected = 0.01 + 0.98 / (1 + np.exp(-2 * drift * bound * other.stimulus))
    np.testing.assert_allclose(fitted.probabilities(other)[:, 1], expected, atol=1e-4)


def test_a_trial_without_a_time_adds_its_choice_to_the_likelihood(monkey):
    fitted, first = fit(monkey), np.arange(len(monkey)) < 100
    untimed = replace(monkey, rt=np.where(first, math.nan, monkey.rt))
    choices = np.log(fitted.probabilities(monkey)[first, monkey.choice[first]]).sum()
    expected = fitted.log_likelihood(monkey.counting(~first)) + choices
    assert fitted.log_likelihood(untimed) == pytest.approx(expected, abs=0.01)


def test_a_slower_subject_with_another_unit_of_stimulus_has_the_same_fit(monkey):
    slow = replace(monkey, stimuli={"x": -100 * monkey.stimulus}, rt=9 * monkey.rt)
    usual, scaled = fit(monkey, guess_span=4), fit(slow, guess_span=36)
    assert values(scaled) == pytest.approx(values(usual) * [-1 / 300, 3, 9], rel=1e-3)
    expected = usual.log_likelihood(monkey) - len(monkey) * math.log(9)
    assert scaled.log_likelihood(slow) == pytest.approx(expected)


def test_guesses_span_the_counted_times_to_a_whole_second(monkey):
    assert [fit(monkey.counting(monkey.rt < most)).guess_span for most in (1.65, 2.5)] == [2, 3]


def test_a_stray_time_moves_neither_the_fit_nor_its_curve(monkey):
    stray = replace(monkey, rt=np.where(np.arange(6_000) < 2, 9_000, monkey.rt))
    usual, found = fit(monkey), fit(stray)
    assert values(found) == pytest.approx(values(usual), rel=0.002)
    times = [each.tables(monkey)["chronometric"]["rt_mean"] for each in (usual, found)]
    assert times[1] == pytest.approx(times[0], abs=0.002)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"stimuli": {"x": np.zeros(6_000)}}, "`x` is the same in every trial"),
        ({"rt": np.full(6_000, 0.5)}, "`rt` hardly varies"),
        ({"rt": np.linspace(0.5, 0.50001, 6_000)}, "`rt`"),
        ({"rt": np.where(np.arange(6_000) < 9, 0.5, math.nan)}, "30 trials with an `rt`"),
    ],
)
def test_it_says_why_there_is_no_fit(monkey, changes, reason):
    with pytest.raises(CannotFit, match=reason):
        fit(replace(monkey, **changes))
