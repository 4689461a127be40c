"""What every registered model of choices promises."""

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

from trialflow.analysis.choices.contract import Guarded, broken_promises, example_trials
from trialflow.analysis.choices.model import CannotFit
from trialflow.operations.choices.run import fitting
from trialflow.operations.choices.spec.models import Model
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.choice_models import ChoiceModelSpec

pytestmark = pytest.mark.parametrize("key", DEFAULT_REGISTRY.built_in(ChoiceModelSpec))

COUNT = 600
TRIALS = example_trials(COUNT)
SMALLER = {"glm_hmm": {"states": 2}, "tiny_rnn": {"units": 1, "starts": 1}}
PLACES, NOTHING = np.arange(COUNT), np.zeros(COUNT)
ODD = {
    "a constant stimulus": {"stimuli": {"x": NOTHING + 0.1}},
    "the same stimulus twice": {"stimuli": dict.fromkeys("xy", TRIALS.stimulus)},
    "separation": {"stimuli": {"x": TRIALS.choice - 0.5 + TRIALS.stimulus / 5}},
    "an outlier": {"stimuli": {"x": np.where(PLACES == 9, 1e9, TRIALS.stimulus)}},
    "only choices": {"stimuli": {}} | dict.fromkeys(("reward", "correct", "rt", "outcome")),
    "no reward ever": {"reward": NOTHING, "correct": NOTHING},
    "gaps": {
        name: np.where(PLACES % 3, getattr(TRIALS, name), np.nan)
        for name in ("reward", "correct", "rt")
    },
    "one known reward and time": dict.fromkeys(("reward", "rt"), np.where(PLACES, np.nan, 1)),
    "sessions of one trial": {"session": PLACES},
    "one other choice": {"choice": (PLACES == 300).astype(int)},
    "alternation": {"choice": PLACES % 2},
    "three options": {"options": ("a", "b", "c"), "choice": TRIALS.choice + (PLACES % 7 == 0)},
    "three trials": {"counted": PLACES < 3, "choice": np.where(PLACES < 3, PLACES % 2, 1)},
}


def fit(key, trials):
    """As a job fits it, but with the checks that a plugin's model gets."""
    return Guarded(key, fitting.fit(Model(key, key, SMALLER.get(key, {})), trials, 0))


@cache
def usual(key):
    return fit(key, TRIALS).probabilities(TRIALS)


def test_it_uses_neither_the_answer_nor_held_out_choices(key):
    assert [*broken_promises(partial(fit, key), TRIALS)] == []


def test_its_fit_ignores_a_held_out_session_between_others(key):
    held_out = TRIALS.session == 2
    training = TRIALS.counting(~held_out)
    other = replace(training, choice=np.where(held_out, 1 - TRIALS.choice, TRIALS.choice))
    first, second = (fit(key, each).probabilities(TRIALS) for each in (training, other))
    np.testing.assert_allclose(first, second, atol=1e-6)


# Powers of 2 are exact. Rounding could change the step at which a network stops.
@pytest.mark.parametrize("unit", [2.0**-13, 2.0**13])
def test_the_units_of_stimulus_and_reward_do_not_matter(key, unit):
    scaled = replace(TRIALS, stimuli={"x": TRIALS.stimulus * unit}, reward=TRIALS.reward * unit)
    np.testing.assert_allclose(fit(key, scaled).probabilities(scaled), usual(key), atol=1e-3)


@pytest.mark.parametrize("oddity", ODD)
def test_odd_trials_give_a_fit_or_a_reason(key, oddity):
    trials = replace(TRIALS, **ODD[oddity])
    with suppress(CannotFit):
        fitted = fit(key, trials)
        fitted.log_likelihood(trials)
        fitted.tables(trials)
        for each in fitted.parameters():
            assert not any([each.lower > each.value, each.upper < each.value, np.isinf(each.value)])
