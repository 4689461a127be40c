"""Differences of shares, against answers that are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from trialflow.analysis.choices import effects
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.operations.choices.run.effects import effect_rows
from trialflow.operations.choices.tables.effects import group_effects

N = 20_000


def trials_of(choice, sessions=10, **columns):
    count = len(choice)
    session = np.arange(count) * sessions // count
    return ChoiceTrials(("a", "b"), np.array(choice, int), session, np.ones(count, bool), **columns)


def holds(effect, truth):
    """Whether it is within about four standard errors, and precise enough for that to matter."""
    return abs(effect.estimate - truth) < effect.upper - effect.lower < 0.15


def test_a_shift_is_measured_at_one_stimulus():
    rng = np.random.default_rng(0)
    block = np.arange(N) // 50 % 2 == 1
    stimulus = np.where(rng.random(N) < np.where(block, 0.8, 0.2), 1.0, -1.0)
    for size in (0, 0.1):
        choice = rng.random(N) < 0.45 + 0.3 * stimulus + size * block
        assert choice[block].mean() - choice[~block].mean() > 0.3
        trials = trials_of(choice, stimuli={"x": stimulus})
        assert holds(effects.shift(trials, block, ~block), size)
        assert holds(effects.stimulus_effect(trials, "x"), 0.6 + 0.6 * size)


def test_runs_of_one_stimulus_are_no_effect_of_the_previous_choice():
    rng = np.random.default_rng(1)
    stimulus = np.repeat(rng.choice([-1.0, 1.0], N // 10), 10)
    trials = trials_of(rng.random(N) < 0.5 + 0.4 * stimulus, stimuli={"x": stimulus})
    assert holds(effects.previous_choice_effect(trials), 0)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_stimulus_that_only_goes_with_another_has_no_effect(unit):
    rng = np.random.default_rng(2)
    used = rng.normal(size=N)
    stimuli = {"used": used * unit, "idle": (used + 0.3 * rng.normal(size=N)) / unit}
    trials = trials_of(rng.random(N) < special.expit(3 * used), stimuli=stimuli)
    assert holds(effects.stimulus_effect(trials, "idle"), 0)
    assert effects.stimulus_effect(trials, "used").lower > 0.1


def test_the_effect_of_a_reward_and_its_dependence_on_the_kind_of_trial():
    rng = np.random.default_rng(3)
    reward, common = rng.random(N) < 0.5, rng.random(N) < 0.8
    switches = rng.random(N) > np.where(reward == common, 0.8, 0.5)
    trials = trials_of(np.roll(switches, 1).cumsum() % 2, reward=reward.astype(float))
    assert holds(effects.reward_effect(trials), 0.8 * 0.3 - 0.2 * 0.3)
    assert holds(effects.reward_interaction(trials, common, ~common), 0.6)


def test_short_runs_of_independent_choices_show_no_alternation_on_average():
    runs = np.random.default_rng(7).random((1_000, 30)) < 0.5
    found = [effects.previous_choice_effect(trials_of(run, 1)).estimate for run in runs]
    assert abs(np.mean(found)) < 0.02  # uncorrected, it is −1/30


def test_one_session_of_each_kind_supports_no_interval():
    rng = np.random.default_rng(4)
    trials = trials_of(rng.random(400) < 0.5, sessions=2, stimuli={"x": np.arange(400.0) % 4})
    effect = effects.shift(trials, trials.session == 0, trials.session == 1)
    assert np.isfinite(effect.estimate)
    assert np.isnan(effect.p_value)


def test_trials_that_are_not_counted_are_only_history():
    repeats = np.random.default_rng(8).random(1_000) < 0.5
    trials = trials_of((~repeats).cumsum() % 2, sessions=1)
    assert effects.previous_choice_effect(trials.counting(repeats)).estimate == pytest.approx(1)
    assert effects.previous_choice_effect(trials.counting(~repeats)).estimate == pytest.approx(-1)


def test_a_habit_of_repeating_is_measured_in_full():
    switches = np.random.default_rng(9).random(N) < 0.1
    assert holds(effects.previous_choice_effect(trials_of(switches.cumsum() % 2)), 0.9 - 0.1)


def test_a_bias_that_differs_by_day_is_no_effect_of_the_trial_before():
    rng = np.random.default_rng(10)
    stimulus, bias = rng.normal(size=N), np.repeat(rng.normal(0, 2, 40), N // 40)
    choice = rng.random(N) < special.expit(stimulus + bias)
    assert np.corrcoef(choice[1:], choice[:-1])[0, 1] > 0.25
    won = 1.0 * (choice == (stimulus > 0))
    trials = trials_of(choice, 40, stimuli={"x": stimulus}, reward=won)
    assert holds(effects.previous_choice_effect(trials), 0)
    assert holds(effects.reward_effect(trials), 0)


@pytest.mark.parametrize("count", [1, 2, 500])
def test_a_subject_that_never_varies_has_no_test(count):
    trials = trials_of([1] * count, stimuli={"x": np.zeros(count)}, reward=np.ones(count))
    rows = effect_rows(trials, pd.DataFrame({"block": np.arange(count) % 2}))
    assert rows["p_holm"].count() == 0


def test_no_interval_passes_100_percentage_points():
    choice = np.random.default_rng(0).random(300) < 0.5
    rows = effect_rows(trials_of(choice, stimuli={"x": 1.0 * choice}), pd.DataFrame())
    assert rows.query("effect == 'stimulus'")["ci_upper"].item() == 1


def test_a_block_that_biases_the_choices_is_no_effect_of_the_trial_before():
    rng = np.random.default_rng(6)
    block, stimulus = np.arange(N) // 50 % 2, rng.choice([-1.0, 1.0], N)
    choice = rng.random(N) < 0.25 + 0.5 * block + 0.2 * stimulus
    trials = trials_of(choice, stimuli={"x": stimulus})
    assert effects.previous_choice_effect(trials).lower > 0  # a block is too short to cancel
    by = pd.DataFrame({"block": block, "correct": choice == (stimulus > 0)})
    rows = effect_rows(trials, by).set_index("variable")["estimate"]
    assert rows.to_dict() == pytest.approx({"x": 0.4, "choice": 0, "block": -0.5}, abs=0.03)


def test_rare_values_of_by_do_not_take_the_place_of_common_ones():
    rng = np.random.default_rng(5)
    prior = np.r_[0.1, 0.3, 0.4, 0.9, np.arange(996) // 20 % 2 * 0.6 + 0.2]
    trials = trials_of(rng.random(1_000) < prior, stimuli={"x": np.arange(1_000.0) % 3})
    rows = effect_rows(trials, pd.DataFrame({"prior": prior})).query("effect == 'shift'")
    assert rows[["value", "other"]].to_numpy().tolist() == [["0.2", "0.8"]]


def test_a_group_is_tested_over_its_subjects():
    estimates = [0.1, 0.3, 0.2, 0.5]
    keys = {"source": "animal", "effect": "stimulus", "variable": "x", "value": None, "other": None}
    table = pd.DataFrame({"estimate": [*estimates, 0.9, 0.9], "group": [*[None] * 4, "b", "b"]})
    (row,) = group_effects(table.assign(p_value=0.0, **keys)).itertuples()
    test = stats.ttest_1samp(estimates, 0)
    assert row.n == 4
    assert (row.p_holm, row.ci_lower, row.ci_upper) == pytest.approx(
        (test.pvalue, *test.confidence_interval())
    )
