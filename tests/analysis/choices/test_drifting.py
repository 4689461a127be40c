"""Drifting weights: the passes against dense algebra, and the fits against known subjects."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special

from calibration.subjects.changing import NAMES, USUAL, choosing, walks
from trialflow.analysis.choices import walk_evidence
from trialflow.analysis.choices.comparison import cross_validate
from trialflow.analysis.choices.drifting import Drifting
from trialflow.analysis.choices.history import History
from trialflow.analysis.choices.model import POSITION, CannotFit
from trialflow.analysis.choices.regressors import regressors
from trialflow.specs.catalogue.choice_models.changing import DriftingOptions
from trialflow.specs.catalogue.choice_models.history import HistoryOptions

SIGMAS = 2.0 ** np.array([-5, -6, -6, -4.5])
STEPS, INITIAL = np.array([0.05, 0.01]), np.array([[4.0, 1.0], [1.0, 9.0]])


def fit(trials, **options):
    return Drifting.fit(trials, DriftingOptions(**options), np.random.default_rng(0))


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(0)
    trials = choosing(rng, walks(rng, 2_000, SIGMAS))
    return trials, fit(trials)


@pytest.fixture(scope="module")
def evidence():
    """Of 40 trials, some of which come after a gap."""
    rng = np.random.default_rng(0)
    gaps = np.r_[0.0, rng.integers(1, 4, 39)]
    return walk_evidence.Evidence(rng.normal(size=(40, 2)), rng.random(40).round(), gaps, INITIAL)


def dense_laplace(design, choices, gaps):
    """The log evidence, the mode and the covariance, with all the weights as one vector."""
    time = gaps.cumsum()
    prior = np.kron(np.minimum.outer(time, time), np.diag(STEPS)) + np.tile(INITIAL, (40, 40))
    whole = (np.eye(40)[:, :, None] * design).reshape(40, 80)
    precision, mode = np.linalg.inv(prior), np.zeros(80)
    for _ in range(20):
        last = special.expit(whole @ mode)
        hessian = precision + whole.T * (last * (1 - last)) @ whole
        mode += np.linalg.solve(hessian, whole.T @ (choices - last) - precision @ mode)
    height = np.log(np.where(choices, last, 1 - last)).sum() - mode @ precision @ mode / 2
    return height - np.linalg.slogdet(hessian @ prior)[1] / 2, mode, np.linalg.inv(hessian)


def test_the_passes_give_what_dense_algebra_does(evidence):
    own = evidence.smoother
    height, mode, covariance = dense_laplace(own.design, evidence.choices, own.gaps)
    assert evidence(STEPS)[0] == pytest.approx(height, abs=1e-5)
    np.testing.assert_allclose(own.weights(evidence.pulls).ravel(), mode, atol=1e-6)
    np.testing.assert_allclose(own.weight_variances(1), covariance.diagonal()[1::2], rtol=1e-4)
    np.testing.assert_allclose(own.first_covariance(), covariance[:2, :2], atol=1e-4)


def test_the_gradient_is_that_of_the_evidence(evidence, monkeypatch):
    monkeypatch.setattr(walk_evidence, "SETTLED", 1e-12)
    slopes = optimize.approx_fprime(STEPS, lambda steps: evidence(steps)[0])
    np.testing.assert_allclose(evidence(STEPS)[1], slopes, rtol=1e-4)


def test_it_recovers_a_subject_and_its_bands_hold_the_weights():
    weights = walks(rng := np.random.default_rng(1), 10_000, SIGMAS)
    fitted = fit(trials := choosing(rng, weights))
    found = {each.name: each.value for each in fitted.parameters()}
    expected = {f"log2_sigma_{name}": np.log2(SIGMAS[n]) for n, name in enumerate(NAMES)}
    assert found == pytest.approx(expected, abs=1)
    rows, truth = fitted.tables(trials)["weights"], weights.ravel()
    assert [*rows["parameter"][:4]] == [*NAMES]
    assert 0.88 < np.mean((rows["ci_lower"] < truth) & (truth < rows["ci_upper"])) < 0.995


def test_weights_that_do_not_drift_reach_the_floor_and_predict_as_fixed_ones():
    rng = np.random.default_rng(0)
    once = choosing(rng, np.tile(USUAL, (200, 1)), session=200)
    # The same session ten times over has nothing slow to follow.
    trials = replace(
        once,
        choice=np.tile(once.choice, 10),
        session=np.arange(2_000) // 200,
        counted=np.ones(2_000, bool),
        stimuli={"contrast": np.tile(np.sign(once.stimulus), 10)},
        reward=None,
    )
    fitted = fit(trials, regressors=("contrast", "bias"))
    assert [each.value for each in fitted.parameters()] == pytest.approx([-20, -20])

    def fixed(part):
        return History.fit(part, HistoryOptions(lags=0), rng)

    np.testing.assert_allclose(fitted.weights[0], [*fixed(trials).weights.values()], atol=1e-3)
    own = cross_validate(lambda part: fit(part, lags=0), trials)
    np.testing.assert_allclose(own.bits, cross_validate(fixed, trials).bits, atol=1e-3)


def test_a_prediction_uses_earlier_choices_and_no_others(small):
    trials, fitted = small
    later = replace(trials, choice=np.where(np.arange(2_000) < 700, trials.choice, 1))
    own, other = fitted.probabilities(trials), fitted.probabilities(later)
    np.testing.assert_array_equal(own[:701], other[:701])
    assert other[1_000:, 1].mean() > 0.95


def test_it_predicts_a_drifting_subject_better_than_fixed_weights(small):
    fixed = cross_validate(lambda part: History.fit(part, HistoryOptions(), None), small[0])
    assert cross_validate(fit, small[0]).mean_bits > fixed.mean_bits + 0.01


def test_the_unit_of_the_stimulus_only_scales_its_weight(small):
    trials, fitted = small
    other = fit(in_per_cent := replace(trials, stimuli={"contrast": 100 * trials.stimulus}))
    np.testing.assert_allclose(other.sigmas * [100, 1, 1, 1], fitted.sigmas, rtol=1e-4)
    assert other.log_likelihood(in_per_cent) == pytest.approx(fitted.log_likelihood(trials))
    np.testing.assert_allclose(
        other.probabilities(in_per_cent), fitted.probabilities(trials), atol=1e-5
    )


def test_a_stimulus_far_from_zero_is_not_flattened_by_the_prior():
    trials = choosing(np.random.default_rng(0), np.tile(USUAL, (2_000, 1)))
    fitted = fit(replace(trials, stimuli={"contrast": 1_000 + trials.stimulus}))
    assert fitted.weights[:, 0].mean() == pytest.approx(USUAL[0], abs=0.2)


def test_uncounted_trials_at_either_end_change_nothing(small):
    middle = small[0].session // 2 == 1
    trials = small[0].counting(middle)
    arrays = {name: getattr(trials, name)[middle] for name in ("choice", "session", "reward")}
    stimuli = {"contrast": trials.stimulus[middle]}
    cut = replace(trials, counted=middle[middle], stimuli=stimuli, **arrays)
    own, other = fit(trials), fit(cut)
    np.testing.assert_array_equal(own.weights, other.weights)
    np.testing.assert_allclose(own.probabilities(trials)[middle], other.probabilities(cut))
    assert [*own.tables(trials)["weights"][POSITION][::4]] == [*np.flatnonzero(middle)]


def test_an_agent_has_the_weights_of_the_trials_that_it_stands_for(small):
    trials, fitted = small
    places = np.arange(2_000)[::-1]
    design = np.column_stack([*regressors(trials).values()])
    expected = special.expit((design * fitted.weights[places]).sum(axis=1))
    np.testing.assert_allclose(fitted.as_agent(places).probabilities(trials)[:, 1], expected)


def test_a_search_that_is_cut_short_is_not_reported(small, monkeypatch):
    monkeypatch.setattr(walk_evidence, "SEARCH_STEPS", 1)
    with pytest.raises(CannotFit, match="did not converge"):
        fit(small[0])


def test_unsound_trials_are_refused(small):
    trials = small[0]
    with pytest.raises(CannotFit, match="8 parameters need at least 80 trials"):
        fit(trials.counting(np.arange(2_000) < 70))
    with pytest.raises(CannotFit, match="no regressor `win_stay`"):
        fit(replace(trials, reward=None), regressors=("win_stay",))
    with pytest.raises(CannotFit, match="perfect separation"):
        fit(replace(trials, choice=(trials.stimulus > 0).astype(np.int64)))
