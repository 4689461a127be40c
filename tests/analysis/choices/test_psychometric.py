"""Psychometric curves, fitted to simulated observers."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special

from calibration.subjects.observers import CONTRASTS, as_trials, observer
from trialflow.analysis.choices.model import CannotFit
from trialflow.analysis.choices.psychometric import Psychometric


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(trials):
    return Psychometric.fit(trials, None, np.random.default_rng(0))


def table(fitted):
    """[parameter, 3]: each value and its interval."""
    return np.array([each[1:4] for each in fitted.parameters()])


def log_likelihood(trials, bias, width, low, high):
    last = low + (1 - low - high) * (1 + special.erf((trials.stimulus - bias) / width)) / 2
    return np.log(np.where(trials.choice, last, 1 - last)).sum()


@pytest.mark.parametrize(
    "truth", [(5, 20, 0.05, 0.15), (-8, 12, 0, 0), (5, -20, 0.02, 0.2), (0, 15, 0.03, 0.6)]
)
def test_it_recovers_rising_and_falling_curves_with_any_lapses(rng, truth):
    trials = observer(rng, rng.choice(CONTRASTS, 40_000), truth)
    fitted = fit(trials)
    value, lower, upper = table(fitted).T
    assert (abs(value - truth) <= upper - lower).all()
    assert (upper - lower < [4, 5, 0.04, 0.04]).all()
    assert fitted.log_likelihood(trials) == pytest.approx(log_likelihood(trials, *value))
    assert fitted.note is None


def test_an_interval_ends_where_the_profile_has_fallen_by_half_of_chi_squared(rng):
    trials = observer(rng, rng.normal(0, 30, 600), (5, 20, 0.1, 0.1))
    fitted = fit(trials)
    (_, *ends), *others = table(fitted)
    for end in ends:
        best = optimize.minimize(
            lambda rest, end=end: -log_likelihood(trials, end, *rest),
            [each[0] for each in others],
            method="Nelder-Mead",
            bounds=[(1, 100), (1e-6, 0.4), (1e-6, 0.4)],
        )
        assert fitted.log_likelihood(trials) + best.fun == pytest.approx(3.841 / 2, abs=0.03)


def test_it_finds_the_higher_of_two_peaks():
    """A gentle slope is a peak too, but a step far from the middle fits better."""
    rights = [10, 22, 30, 34, 36, 38, 40, 88, 90]
    stimulus = np.repeat(np.arange(9.0), 100)
    trials = as_trials(stimulus, np.concatenate([np.arange(100) < count for count in rights]))
    fitted = fit(trials)
    assert fitted.log_likelihood(trials) >= log_likelihood(trials, 6.4, 0.4, 0.29, 0.1)
    assert 6 < table(fitted)[0, 0] < 7


def test_the_unit_of_the_stimulus_changes_only_the_units(rng):
    trials = observer(rng, rng.choice(CONTRASTS, 1_000), (5, 20, 0.05, 0.1))
    other = table(fit(replace(trials, stimuli={"x": 3e-6 + 1e-8 * trials.stimulus})))
    other[0] -= 3e-6
    other[:2] *= 1e8
    np.testing.assert_allclose(other, table(fit(trials)), rtol=1e-3)


def test_a_bias_that_wanders_between_sessions_widens_its_interval(rng):
    trials = observer(rng, rng.choice(CONTRASTS, 6_000), (0, 20, 0.05, 0.05), 12, wander=10)
    by_session, as_one = (
        table(fit(each))[0] for each in (trials, replace(trials, session=0 * trials.session))
    )
    assert by_session[0] == as_one[0]
    assert np.ptp(by_session) > 2.5 * np.ptp(as_one)


def test_uncounted_trials_do_not_move_it(rng):
    trials = observer(rng, rng.choice(CONTRASTS, 600), (5, 20, 0.05, 0.1))
    part = trials.counting(np.arange(600) < 400)
    flipped = replace(part, choice=np.where(part.counted, part.choice, 1 - part.choice))
    assert (fit(part).probabilities(trials) == fit(flipped).probabilities(trials)).all()


def test_a_flat_curve_predicts_but_has_no_parameters():
    trials = as_trials(np.repeat(CONTRASTS, 40), np.arange(360) % 4 == 0)
    fitted = fit(trials)
    assert np.isnan(table(fitted)).all()
    assert "do not clearly depend" in fitted.note
    assert fitted.probabilities(trials)[:, 1] == pytest.approx(0.25, abs=1e-3)


def test_a_step_has_no_least_width(rng):
    stimulus = np.repeat([-3.0, -1, 1, 3], 100)
    fitted = fit(as_trials(stimulus, (stimulus > 0) ^ (np.arange(400) % 10 == 0)))
    bias, width, *lapses = table(fitted)
    assert -1.5 < bias[1] < -0.8 < 0.8 < bias[2] < 1.5
    assert width[1] == 0 < width[2] < math.inf
    assert [each[0] for each in lapses] == pytest.approx([0.1, 0.1], abs=1e-4)
    assert "may be a step" in fitted.note


@pytest.mark.parametrize(
    ("stimulus", "choice", "reason"),
    [
        (np.full(90, 2.0), np.arange(90) % 2, "`x` is the same in every trial"),
        (np.arange(90.0) % 3, np.arange(90) % 2, "`x` has 3 values"),
        (np.arange(90.0), np.arange(90) > 30, "`x` without exception"),
        (np.arange(30.0), np.arange(30) % 2, "at least 40 trials"),
    ],
)
def test_it_says_why_there_is_no_fit(stimulus, choice, reason):
    with pytest.raises(CannotFit, match=reason):
        fit(as_trials(stimulus, choice))
