"""Chance in trials, and whether a reward means a right answer."""

import numpy as np
import pytest

from trialflow.analysis.choices.scores import Scores
from trialflow.analysis.choices.trials import ChoiceTrials

N = 1_000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def scores(choice, options=2, counted=None, **columns):
    counted = np.ones(len(choice), bool) if counted is None else counted
    session = np.arange(len(choice)) // 200
    columns = {key: own if key == "stimuli" else 1.0 * own for key, own in columns.items()}
    names = tuple("abcd"[:options])
    return Scores.of(ChoiceTrials(names, choice.astype(int), session, counted, **columns))


def is_claimed(found):
    tests = found.tests()
    return tests["p_value"] < 0.05 or tests["evident_trial"] is not None


@pytest.mark.parametrize("options", [2, 4])
@pytest.mark.parametrize("favour", [0.8, 1.0])
def test_always_the_usual_answer_is_chance(rng, options, favour):
    found = scores(np.zeros(N), options, correct=rng.random(N) < favour)
    assert found.chance.mean() == pytest.approx(favour, abs=0.03)
    assert not is_claimed(found)


def test_correctness_as_the_choice_has_no_chance(rng):
    correct = rng.random(N) < 0.8
    for choice in (correct, ~correct):
        assert scores(choice, correct=correct).tests() == {}


def test_a_bias_earns_what_it_should(rng):
    choice, answer = rng.random(N) < 0.9, rng.random(N) < 0.8
    found = scores(choice, correct=choice == answer)
    assert found.chance.mean() == pytest.approx(0.9 * 0.8 + 0.1 * 0.2, abs=0.03)
    assert not is_claimed(found)


def test_a_run_of_luck_in_blocks_is_not_learning():
    choice, answer = np.arange(N) // 170 % 2, np.arange(N) // 100 % 2
    assert not is_claimed(scores(choice, correct=choice == answer))


def test_following_the_block_is_skill_only_without_a_stimulus(rng):
    answer = (np.arange(N) // 50 % 2 == 1) ^ (rng.random(N) < 0.2)
    choice = np.roll(answer, 1)
    assert is_claimed(scores(choice, correct=choice == answer))
    assert not is_claimed(scores(choice, correct=choice == answer, stimuli={"x": 1.0 * answer}))


@pytest.mark.parametrize("options", [2, 4])
def test_a_flawless_subject_on_even_answers(rng, options):
    found = scores(rng.integers(options, size=N), options, correct=np.ones(N))
    assert found.chance.mean() == pytest.approx(1 / options, abs=0.02)
    assert found.tests()["evident_trial"] < 15


def test_only_counted_trials_with_an_outcome_are_scored():
    correct, counted = np.array([1, 0, np.nan, 1]), np.array([True, True, True, False])
    found = scores(np.array([0, 1, 0, 1]), counted=counted, correct=correct, reward=np.ones(4))
    assert (found.scored_by, found.success.tolist()) == ("correct", [True, False])
    assert scores(np.array([0, 1])) is None
    assert not is_claimed(scores(np.array([1]), correct=np.ones(1)))


@pytest.mark.parametrize(("better", "worse"), [(0.8, 0.6), (1.0, 0.5), (0.8, 0.0), (1.0, 1.0)])
def test_a_cued_bandit_has_no_chance(rng, better, worse):
    cue = rng.random(N) < 0.5
    choice = cue ^ (rng.random(N) < 0.2)
    reward = rng.random(N) < np.where(choice == cue, better, worse)
    found = scores(choice, reward=reward, stimuli={"cue": 1.0 * cue})
    assert (found.chance, found.tests()) == (None, {})
    assert found.baseline() == pytest.approx(reward.mean(), abs=0.006)


@pytest.mark.parametrize("unit", [1, -1e-6])
def test_a_reward_that_follows_the_stimulus_is_a_right_answer(rng, unit):
    contrast = rng.choice([-1, -0.25, 0, 0.25, 1], N)
    choice = contrast + rng.normal(0, 0.5, N) > 0
    reward = 3 * (choice == (contrast + rng.normal(0, 0.01, N) > 0))
    assert is_claimed(scores(choice, reward=reward, stimuli={"c": unit * contrast}))
    assert scores(choice, reward=reward).chance is None


def test_the_answer_may_lie_in_two_stimuli(rng):
    first, second = rng.normal(size=(2, N))
    choice = first - second + rng.normal(size=N) > 0
    reward = choice == (first > second)
    assert is_claimed(scores(choice, reward=reward, stimuli={"a": first, "b": second}))
    assert scores(choice, reward=reward, stimuli={"a": first}).chance is None


def test_free_rewards_at_the_boundary_are_no_skill(rng):
    contrast, choice = rng.choice([-1.0, 0, 1], N), rng.random(N) < 0.5
    reward = (contrast == 0) | (choice == (contrast > 0))
    found = scores(choice, reward=reward, stimuli={"c": contrast})
    assert found.chance.mean() == pytest.approx(2 / 3, abs=0.03)
    assert not is_claimed(found)
