"""The history regression, and the checks of its regressors."""

import math
from dataclasses import replace

import numpy as np
import pytest

from calibration.subjects.observers import as_trials, creature_of_habit
from trialflow.analysis.choices.history import History
from trialflow.analysis.choices.intervals import share_with_ends
from trialflow.analysis.choices.model import CannotFit
from trialflow.analysis.statistics import t_interval, wilson_ends
from trialflow.specs.catalogue.choice_models.history import HistoryOptions

WEIGHTS = 1.5, 0.5, -0.3, 0.2
TRIALS = creature_of_habit(np.random.default_rng(0), 1_000, WEIGHTS, 4)
X = TRIALS.stimulus


def fit(trials, lags=1):
    fitted = History.fit(trials, HistoryOptions(lags=lags), np.random.default_rng(0))
    return {each.name: each[1:4] for each in fitted.parameters()}


def test_it_recovers_its_weights_and_finds_none_further_back():
    found = fit(creature_of_habit(np.random.default_rng(0), 20_000, WEIGHTS, 20), lags=2)
    names = "x", "previous_choice", "win_stay", "bias", "previous_choice_2", "win_stay_2"
    truth = dict(zip(names, (*WEIGHTS, 0, 0), strict=True))
    assert {name: own[0] for name, own in found.items()} == pytest.approx(truth, abs=0.08)


def test_a_two_by_two_table_gives_its_log_odds_ratio_and_woolfs_interval():
    counts = [30, 10, 15, 45]
    trials = as_trials(np.repeat([0.0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts))
    ratio, margin = math.log(9), 1.959964 * math.sqrt(sum(1 / count for count in counts))
    assert fit(trials, lags=0)["x"] == pytest.approx((ratio, ratio - margin, ratio + margin))


def test_a_reward_that_the_choice_decides_adds_no_weight():
    without = fit(replace(TRIALS, reward=None, correct=None))
    for paid in (TRIALS.choice, 1 - TRIALS.choice):
        assert fit(replace(TRIALS, reward=3.0 * paid)) == without


def test_the_unit_of_the_stimulus_changes_only_its_weight():
    found = fit(replace(TRIALS, stimuli={"x": 1e9 * X}))
    assert 1e9 * np.array(found["x"]) == pytest.approx(fit(TRIALS)["x"])
    assert found["bias"] == pytest.approx(fit(TRIALS)["bias"])


def test_a_subject_that_is_always_rewarded_has_no_win_stay():
    assert [*fit(replace(TRIALS, reward=np.ones(1_000)))] == ["x", "previous_choice", "bias"]


def test_one_error_is_enough_for_a_fit():
    choice = X > 0
    choice[abs(X - 0.05).argmin()] = False
    assert 20 < fit(as_trials(X, choice), lags=0)["x"][0] < 1_000


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"stimuli": {"x": X, "y": 0 * X + 3}}, "`y` is the same in every trial.*`stimulus`"),
        ({"stimuli": {"x": X, "y": X**2, "z": 1 - 2 * X}}, "`z` follows from `x`, so"),
        ({"session": np.arange(1_000)}, "`previous_choice` is the same in every trial.*`lags`"),
        ({"choice": (X > 0.3) * 1}, "from `x` without exception"),
        ({"choice": np.arange(1_000) % 2}, "from `previous_choice` without exception"),
        (
            {"stimuli": {"x": X, "y": X**2}, "choice": (X + X**2 > 1) * 1},
            "from `x` and `y` without exception",
        ),
        # Quasi-complete: only the trials with this rare cue are certain.
        ({"stimuli": {"x": X, "cue": TRIALS.choice * (X > 2.0)}}, "from `cue` without exception"),
        ({"counted": np.arange(1_000) < 39}, "at least 40 trials, and there are 39"),
    ],
)
def test_it_names_the_column_that_allows_no_fit(changes, reason):
    with pytest.raises(CannotFit, match=reason):
        fit(replace(TRIALS, **changes))


def test_a_share_is_as_uncertain_as_its_sessions_differ():
    rights = np.array([35, 65, 40, 60, 45, 55, 30, 70, 50, 50])
    outcomes, session = (np.arange(100) < rights[:, None]).ravel() * 1.0, np.arange(1_000) // 100
    between = t_interval(rights / 100)
    expected = 0.5, between.lower, between.upper
    assert share_with_ends(outcomes, session) == pytest.approx(expected, abs=0.003)
    assert share_with_ends(outcomes, session // 3)[1:] == wilson_ends(0.5, 1_000)
    assert share_with_ends(np.arange(1_000.0) % 2, session)[1:] == wilson_ends(0.5, 1_000)
