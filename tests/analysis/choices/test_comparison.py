"""Folds, held-out bits and the choice of the best model, where the answers are known."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from trialflow.analysis.choices.comparison import HeldOut, best_model, cross_validate, folds
from trialflow.analysis.choices.model import of_two
from trialflow.analysis.choices.trials import ChoiceTrials

WOBBLE = np.array([-2, -1, 0, 1, 2]) / 1_000


def sessions_of(*lengths, choice=None):
    session = np.repeat(np.arange(len(lengths)), lengths)
    choice = np.arange(len(session)) % 2 if choice is None else choice
    return ChoiceTrials(("a", "b"), choice, session, np.ones(len(session), bool))


def test_whole_sessions_are_dealt_to_the_smallest_fold():
    trials = sessions_of(30, 10, 10, 10, 10, 10, 10)
    assert folds(trials)[trials.starts].tolist() == [0, 1, 2, 3, 4, 1, 2]
    assert np.bincount(folds(trials)).tolist() == [30, 20, 20, 10, 10]


@pytest.mark.parametrize("lengths", [(100,), (25, 25, 25, 25), (33, 33, 32, 1, 1)])
def test_too_few_sessions_are_cut_into_stretches(lengths):
    assert folds(sessions_of(*lengths)).tolist() == np.repeat(range(5), 20).tolist()


def test_a_trial_that_is_not_counted_is_in_no_fold():
    trials = sessions_of(100).counting(np.arange(100) >= 50)
    assert folds(trials).tolist() == [-1] * 50 + np.repeat(range(5), 10).tolist()


@pytest.mark.parametrize("sureness", [0.25, 0.5, 0.9, 1.0])
def test_bits_are_the_gain_over_a_coin(sureness):
    trials = sessions_of(*[20] * 5)
    fitted = SimpleNamespace(probabilities=lambda all: of_two(abs(all.choice - 1 + sureness)))
    found = cross_validate(lambda _: fitted, trials)
    assert found.mean_bits == pytest.approx(1 + math.log2(sureness), abs=2e-4)


def test_the_coin_and_the_fit_see_only_the_other_folds():
    trials = sessions_of(*[4] * 5, choice=np.array([1, 1, 1, 1] + [0, 0, 0, 1] * 4))
    seen = []

    def fit(training):
        seen.append({*training.session[training.counted].tolist()})
        return SimpleNamespace(probabilities=lambda all: np.full((len(all), 2), 0.5))

    assert cross_validate(fit, trials).bits[0] == pytest.approx(1, abs=1e-3)
    assert seen == [{*range(5)} - {fold} for fold in range(5)]


@pytest.mark.parametrize(
    ("bits", "best"),
    [
        ({"simple": 0.1 + WOBBLE, "rich": 0.2 - WOBBLE}, "rich"),
        ({"simple": 0.1 + WOBBLE, "rich": 0.099 - WOBBLE}, "simple"),
        ({"simple": 0.1 + WOBBLE, "rich": 0.101 - WOBBLE}, None),
        ({"simple": 0.1 + WOBBLE, "rival": 0.099 - WOBBLE}, None),
        ({"simple": 0.1 + WOBBLE, "rival": 0.1 + WOBBLE, "rich": WOBBLE}, "simple"),
        ({"rich": 0.100001 + WOBBLE, "simple": 0.1 + WOBBLE}, "simple"),
        ({"simple": 0.001 + WOBBLE}, None),
        ({"simple": -0.2 + WOBBLE, "rich": -0.1 + WOBBLE}, None),
        ({}, None),
    ],
)
def test_the_best_model_leads_and_clearly_beats_all_as_simple(bits, best):
    scores = {name: HeldOut(np.full(5, 100), own) for name, own in bits.items()}
    sizes = {"simple": 3, "rival": 3, "rich": 9}
    assert best_model(scores, {name: sizes[name] for name in scores}) == best


@pytest.mark.parametrize(("size", "best"), [(3, None), (5, None), (9, "scored")])
def test_a_model_without_a_score_has_not_been_beaten(size, best):
    scores = {"scored": HeldOut(np.full(5, 100), 0.1 + WOBBLE)}
    assert best_model(scores, {"scored": 5, "unscored": size}) == best
