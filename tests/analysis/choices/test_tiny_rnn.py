"""The tiny recurrent network: its equations, and what it finds in simulated subjects."""

from dataclasses import replace

import numpy as np
import pytest

from calibration.subjects.learners import Learner
from trialflow.analysis.choices.learners import QLearning
from trialflow.analysis.choices.tiny_rnn import TinyRnn, Unrolled, Weights
from trialflow.nodes.recurrent_kinds import Gru
from trialflow.specs.catalogue.choice_models.learners import LearnerOptions, TinyRnnOptions
from trialflow.specs.cognitive.network import Network


@pytest.fixture(scope="module")
def small():
    """Two sessions of four trials with three options, and random inputs and weights."""
    rng = np.random.default_rng(0)
    trials, _ = Learner().trials(rng, 2, 4, options=3)
    shapes = (6, 5), (6, 2), (2, 2), (2, 2)
    return trials, rng.normal(size=(8, 5)), Weights(*(rng.normal(size=each) for each in shapes))


def fitted(trials, **options):
    return TinyRnn.fit(trials, TinyRnnOptions(**options), np.random.default_rng(0))


def bits(probabilities, trials):
    return 1 + np.log2(probabilities[np.arange(len(trials)), trials.choice]).mean()


def test_it_has_the_equations_of_a_trained_gru(small):
    trials, inputs, weights = small
    gru, expected = Gru(Network("gru", 2), None, 20), []
    for starts, given in zip(trials.starts, inputs, strict=True):
        if starts:
            state = np.zeros(2)
        state = gru.step({"recurrent": weights.recurrent}, state, weights.input @ given)
        expected.append(weights.output @ np.asarray(state) + weights.direct @ given[-2:])
    logs = Unrolled(trials, inputs, 2).log_probabilities(weights)
    np.testing.assert_allclose((logs[1:] - logs[0]).T, expected, atol=1e-5)


def test_its_gradient_is_that_of_its_likelihood(small):
    trials, inputs, weights = small
    unrolled, chosen = Unrolled(trials, inputs, 2), trials.choice == np.arange(3)[:, None]

    def loss(flat):
        return -unrolled.log_probabilities(weights.like(flat))[chosen].sum()

    flat = weights.flat()
    expected = [(loss(flat + step) - loss(flat - step)) / 2e-6 for step in 1e-6 * np.eye(len(flat))]
    by_logit = (np.exp(unrolled.log_probabilities(weights)) - chosen)[1:]
    np.testing.assert_allclose(unrolled.gradient(weights, by_logit).flat(), expected, atol=1e-6)


@pytest.mark.parametrize("sessions", [20, 1])
def test_it_predicts_a_q_learner_nearly_as_well_as_the_truth(sessions):
    rng, learner = np.random.default_rng(0), Learner(0.4, 4, stimulus=0.5)
    trials, _ = learner.trials(rng, sessions, 6000 // sessions)
    later, truth = learner.trials(rng, sessions, 6000 // sessions)
    network = fitted(trials)
    assert bits(truth, later) > 0.25
    assert bits(network.probabilities(later), later) > bits(truth, later) - 0.015

    rows = network.tables(trials)["dynamics"]
    moved, rewarded = rows["next_logit"] - rows["logit"], rows["reward"] > 0
    assert len(moved) == 2000
    for option, sign in (("a", -1), ("b", 1)):
        own = rows["choice"] == option
        assert (
            sign * moved[own & rewarded].mean() > 0.2 > -0.2 > sign * moved[own & ~rewarded].mean()
        )


def test_it_finds_a_rule_that_no_values_can_describe():
    """This subject mostly repeats its choice of two trials ago, but reverses it after a reward."""
    rng = np.random.default_rng(0)
    trials, _ = Learner().trials(rng, 1, 4000)
    choice = trials.choice.copy()
    for at in range(2, len(choice)):
        choice[at] = choice[at - 2] ^ int(trials.reward[at - 1]) ^ (rng.random() < 0.1)
    trials, early = replace(trials, choice=choice), np.arange(4000) < 3000
    simple = QLearning.fit(trials.counting(early), LearnerOptions(), rng)
    gains = [
        1 + np.log2(each.probabilities(trials)[~early, choice[~early]]).mean()
        for each in (simple, fitted(trials.counting(early), units=4))
    ]
    assert gains[0] < 0.05
    assert gains[1] > 0.4  # the rule itself gives 0.53
