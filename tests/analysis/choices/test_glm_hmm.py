"""The GLM-HMM: its passes against sums over all paths, and its fits against known subjects."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from scipy import optimize, special

from calibration.subjects.changing import NAMES, STATES, TRANSITIONS, USUAL, chain, choosing
from trialflow.analysis.choices import state_search
from trialflow.analysis.choices.glm_hmm import GlmHmm
from trialflow.analysis.choices.hidden_chain import smoothed
from trialflow.analysis.choices.history import History
from trialflow.analysis.choices.model import POSITION, CannotFit
from trialflow.analysis.choices.regressors import regressors
from trialflow.specs.catalogue.choice_models.changing import GlmHmmOptions
from trialflow.specs.catalogue.choice_models.history import HistoryOptions

TRUE = GlmHmm(NAMES, 1, STATES, np.zeros(STATES.shape), TRANSITIONS, np.full(3, 1 / 3))
BRISK = np.array([[0.7, 0.2, 0.1], [0.3, 0.6, 0.1], [0.05, 0.15, 0.8]])


def fit(trials, seed=0, **options):
    return GlmHmm.fit(trials, GlmHmmOptions(**options), np.random.default_rng(seed))


def switching(count, seed=0):
    states = chain(rng := np.random.default_rng(seed), count)
    return choosing(rng, STATES[states]), states


@pytest.fixture(scope="module")
def short():
    """Two sessions, with a trial in the first that is not counted."""
    trials = choosing(np.random.default_rng(0), np.tile(USUAL, (7, 1)), session=4)
    return trials.counting(np.arange(7) != 1)


@pytest.fixture(scope="module")
def small():
    trials, _ = switching(1_500)
    return trials, fit(trials, starts=4)


def emissions(trials):
    """[trial, state]: the probability of each counted choice, and 1 for the others."""
    last = special.expit(np.column_stack([*regressors(trials).values()]) @ STATES.T)
    chosen = np.where(trials.choice[:, None], last, 1 - last)
    return np.where(trials.counted[:, None], chosen, 1.0)


def all_paths(trials):
    """Each sequence of states, and its joint probability with the counted choices."""
    paths = np.array([*product(range(3), repeat=len(trials))])
    moves = np.where(trials.starts[1:], 1 / 3, BRISK[paths[:, :-1], paths[:, 1:]])
    chosen = emissions(trials)[np.arange(len(trials)), paths]
    return paths, moves.prod(axis=1) * chosen.prod(axis=1) / 3


def test_the_likelihood_and_the_states_are_sums_over_all_paths(short):
    model, (paths, joint) = replace(TRUE, transitions=BRISK), all_paths(short)
    assert model.log_likelihood(short) == pytest.approx(np.log(joint.sum()))
    rows = model.tables(short)["states"]
    assert [*rows[POSITION][::3]] == [0, 2, 3, 4, 5, 6]
    places = zip(rows[POSITION], rows["state"], strict=True)
    expected = [joint[paths[:, at] == state - 1].sum() / joint.sum() for at, state in places]
    np.testing.assert_allclose(rows["probability"], expected)


def test_the_expected_transitions_are_sums_over_all_paths(short):
    (paths, joint), moves = all_paths(short), np.zeros((3, 3))
    for before, after in pairwise(range(len(short))):
        if not short.starts[after]:
            np.add.at(moves, (paths[:, before], paths[:, after]), joint / joint.sum())
    np.testing.assert_allclose(smoothed(emissions(short), BRISK, short.starts).moves, moves)


def test_a_prediction_is_of_the_choice_given_only_those_before(short):
    predicted = replace(TRUE, transitions=BRISK).probabilities(short)
    np.testing.assert_allclose(predicted.sum(axis=1), 1)
    for at in np.flatnonzero(short.counted):
        before, upto = (all_paths(short.counting(np.arange(7) < n))[1].sum() for n in (at, at + 1))
        assert predicted[at, short.choice[at]] == pytest.approx(upto / before)


@pytest.mark.parametrize("has_prior", [True, False])
def test_the_gradient_is_that_of_the_cost(has_prior):
    rng = np.random.default_rng(0)
    cost = state_search._Posterior(rng.normal(size=(60, 2)), np.arange(60) % 25 == 0, 3, has_prior)
    point = rng.normal(size=12)
    slopes = optimize.approx_fprime(point, lambda at: cost(at)[0])
    np.testing.assert_allclose(cost(point)[1], slopes, atol=1e-4)


def test_it_recovers_a_subject_with_its_states_in_order_of_share():
    trials, states = switching(10_000)
    fitted = fit(trials, starts=4)
    assert [*fitted.shares] == sorted(fitted.shares, reverse=True)
    own = [abs(fitted.weights - each).sum(axis=1).argmin() for each in STATES]
    assert (abs(fitted.weights[own] - STATES) < 2 * fitted.margins[own]).all()
    assert fitted.margins.max() < 0.6
    values = {(each.name, each.state): each.value for each in fitted.parameters()}
    assert [values["dwell", n + 1] for n in own] == pytest.approx([50, 25, 25], rel=0.4)
    shares = np.bincount(states) / len(states)
    assert [values["share", n + 1] for n in own] == pytest.approx(shares, abs=0.03)
    likeliest = fitted.tables(trials)["states"]["probability"].reshape(-1, 3)[:, own].argmax(axis=1)
    assert (likeliest == states).mean() > 0.85
    assert fitted.log_likelihood(trials) > TRUE.log_likelihood(trials)
    assert fitted.n_parameters == 18


def test_the_unit_and_the_origin_of_the_stimulus_change_no_prediction(small):
    trials, fitted = small
    moved = replace(trials, stimuli={"contrast": 1e4 + 100 * trials.stimulus})
    other = fit(moved, starts=4)
    np.testing.assert_allclose(other.probabilities(moved), fitted.probabilities(trials), atol=1e-3)
    np.testing.assert_allclose(100 * other.weights[:, 0], fitted.weights[:, 0], rtol=1e-3)
    np.testing.assert_allclose(100 * other.margins[:, 0], fitted.margins[:, 0], rtol=1e-2)


def test_choices_that_are_not_counted_do_not_reach_the_fit(small):
    trials = small[0].counting((small[0].session != 2) & (np.arange(1_500) % 7 > 0))
    flipped = replace(trials, choice=np.where(trials.counted, trials.choice, 1 - trials.choice))
    own, other = (fit(each, lags=0, starts=2) for each in (trials, flipped))
    np.testing.assert_array_equal(own.weights, other.weights)


def test_the_prior_costs_almost_no_likelihood(small):
    trials, fitted = small
    gain = fit(trials, starts=4, prior=False).log_likelihood(trials) - fitted.log_likelihood(trials)
    assert 0 < gain < 0.5


@pytest.mark.parametrize(("count", "session"), [(200, 200), (600, 1), (2_000, 500)])
def test_a_subject_with_no_states_is_fitted_too(count, session):
    rng = np.random.default_rng(count)
    trials = choosing(rng, np.tile(USUAL, (count, 1)), session)
    lags = int(session > 1)
    fixed = History.fit(trials, HistoryOptions(lags=lags), rng).log_likelihood(trials)
    assert -1 < fit(trials, lags=lags).log_likelihood(trials) - fixed < 25


def test_a_state_that_never_errs_needs_the_prior():
    weights = np.repeat([[0.5, 0, 0, 0], [0, 0, 0, 50]], 300, axis=0)
    trials = choosing(np.random.default_rng(0), weights, session=300)
    fitted = fit(trials, states=2, lags=0)
    assert fitted.shares == pytest.approx([0.5, 0.5], abs=0.02)
    assert 4 < fitted.weights[:, -1].max() < 15
    with pytest.raises(CannotFit, match=r"never errs.*leave `prior` on"):
        fit(trials, states=2, lags=0, starts=4, prior=False)


def test_a_climb_that_is_cut_short_is_not_reported(small, monkeypatch):
    monkeypatch.setattr(state_search, "ROUGH_STEPS", 1)
    monkeypatch.setattr(state_search, "FINE_STEPS", 1)
    with pytest.raises(CannotFit, match="did not converge"):
        fit(small[0], starts=2)


def test_unsound_trials_are_refused(small):
    trials = small[0]
    with pytest.raises(CannotFit, match="18 parameters need at least 180 trials"):
        fit(trials.counting(np.arange(1_500) < 150))
    with pytest.raises(CannotFit, match="`contrast` is the same in every trial"):
        fit(replace(trials, stimuli={"contrast": np.ones(1_500)}))
    with pytest.raises(CannotFit, match="perfect separation"):
        fit(replace(trials, choice=(trials.stimulus > 0).astype(np.int64)))
