"""Learning curves, and the tests of a score, of learning and of a decline."""

import csv
import itertools

import numpy as np
import pytest
from scipy import stats

from support.reference import reference
from trialflow.analysis.cohorts import evidence, learning
from trialflow.analysis.cohorts.learning import learning_curve

STRICTEST = 0.05 / 6
"""The risk allowed to one of the three series of a first block of W alternation."""


def learnt(outcomes, level=0.5):
    chance = np.full(len(outcomes), level)
    if evident := evidence.evident_trial(outcomes, chance, STRICTEST):
        return evidence.learning_trial(learning_curve(outcomes, chance).lower, chance, evident)
    return None


def declined(outcomes):
    chance = np.full(len(outcomes), 0.5)
    return evidence.decline(outcomes, chance, evidence.evident_trial(outcomes, chance, STRICTEST))


def test_a_step_is_found_and_no_learning_is_not():
    """The curve looks both ways, so its bound may cross a little before the step."""
    rng = np.random.default_rng(0)
    assert 180 <= learnt(rng.random(400) < np.repeat([0.25, 0.9], 200), 0.25) <= 205
    assert learnt(np.tile([True, False], 200)) is None
    assert learnt(np.zeros(50, bool)) is None


@pytest.mark.parametrize("errors", [0, 1, 3])
@pytest.mark.parametrize("length", [30, 200, 2_000])
def test_a_subject_that_stops_making_errors_has_learnt(errors, length):
    assert errors < learnt(np.arange(length) >= errors, 0.2) + 2 <= errors + 6


def test_a_last_error_takes_nothing_away():
    outcomes = np.arange(1_001) < 1_000
    assert learnt(outcomes) == 1
    assert declined(outcomes).p_value == 1
    assert learning_curve(outcomes, np.full(1_001, 0.5)).lower[-1] > 0.9


def test_a_flawless_subject_has_a_tight_band():
    curve = learning_curve(np.ones(180, bool), np.full(180, 0.5))
    assert curve.lower[20:].min() > 0.9
    assert curve.lower[-1] > 0.97


def test_a_subject_that_tires_keeps_its_learning_trial_and_has_a_decline():
    runs = np.random.default_rng(0).random((40, 600)) < np.repeat([0.9, 0.5], [580, 20])
    assert all(learnt(outcomes) < 30 for outcomes in runs)
    found = [each.trial for each in map(declined, runs) if each.p_value < 0.05]
    assert len(found) >= 32
    assert np.median(found) == pytest.approx(581, abs=3)


def test_the_w_rat_keeps_its_inbound_trial_as_sessions_are_added():
    with reference("maze/wtrack_rat.csv").open() as file:
        rows = np.array([[*map(int, row.values())] for row in csv.DictReader(file)])
    (session, _, reward), (earlier, last, _) = rows[1:].T, rows[:-1].T
    inbound, outbound = (session == earlier) & (last != 2), (session == earlier) & (last == 2)
    cuts = [learnt(reward[inbound & (session < end)] > 0) for end in range(5, 16)]
    assert cuts == pytest.approx([33] * 11, abs=6)
    assert learnt(reward[outbound] > 0) == pytest.approx(45, abs=6)


def test_the_risk_of_a_false_learning_trial_is_bounded_over_every_possible_series():
    chance = np.resize([0.5, 0.2, 1 / 3], 14)
    series = np.array([*itertools.product([False, True], repeat=14)])
    probabilities = np.where(series, chance, 1 - chance).prod(axis=1)
    claimed = [evidence.evident_trial(outcomes, chance, 0.05) is not None for outcomes in series]
    assert 0.005 < probabilities[claimed].sum() <= 0.05


def test_a_score_is_tested_against_each_choices_own_chance():
    chance, outcomes = np.resize([0.5, 0.2, 1 / 3], 60), np.arange(60) < 27
    exact = stats.poisson_binom(chance)
    assert evidence.score_test(outcomes, chance) == pytest.approx(
        (*exact.ppf([0.025, 0.975]) / 60, exact.sf(26))
    )


def test_a_harder_level_is_no_decline():
    chance = np.repeat([0.5, 0.2], [300, 100])
    outcomes = np.r_[np.arange(300) % 10 > 0, np.arange(100) % 2 > 0]
    assert evidence.decline(outcomes, chance, 20).p_value > 0.5


def test_a_curve_that_is_at_chance_follows_a_changing_chance():
    chance = np.repeat([0.5, 0.2], 500)
    outcomes = np.r_[np.arange(500) % 2 == 0, np.arange(500) % 5 == 2]
    assert learning_curve(outcomes, chance).estimate == pytest.approx(chance, abs=0.02)


def test_a_very_long_series_has_much_the_same_curve_in_fewer_steps(monkeypatch):
    outcomes = np.random.default_rng(0).random(1_000) < np.linspace(0.5, 0.9, 1_000)
    whole = learning_curve(outcomes, np.full(1_000, 0.5))
    monkeypatch.setattr(learning, "MAX_STEPS", 300)
    assert learning_curve(outcomes, np.full(1_000, 0.5)).lower == pytest.approx(
        whole.lower, abs=0.03
    )
