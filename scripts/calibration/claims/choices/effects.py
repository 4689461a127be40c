"""Claims of what choices depend on, which the report makes from the tables of effects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from calibration.scenario import Outcome, Scenario
from trialflow.analysis.choices import effects
from trialflow.analysis.choices.effects import Effect
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.operations.choices.run.effects import effect_rows
from trialflow.operations.choices.tables.effects import SHIFT
from trialflow.specs.significance import ALPHA

CONTRASTS = np.array([0, 6.25, 12.5, 25, 100])


@dataclass(frozen=True)
class Subject:
    """It judges contrasts with lapses, in blocks in which one side is due four times in five."""

    sessions: int = 10
    trials: int = 300
    weight: float = 0.08
    shift: float = 0.0
    """Of its log odds, between the two kinds of block."""
    daily: float = 0.0
    """The SD of each session's bias."""
    drift: float = 0.0
    """That of a step of its bias from trial to trial, within a session."""
    block: int = 50
    stay: tuple[float, float] = (0.0, 0.0)
    """How often it just repeats itself: after an error, and after a reward."""

    def simulate(self, rng: np.random.Generator) -> ChoiceTrials:
        shape, count = (self.sessions, self.trials), self.sessions * self.trials
        kind = (np.arange(count) // self.block + rng.integers(2)) % 2 == 1
        side = rng.random(count) < np.where(kind, 0.8, 0.2)
        contrast = rng.choice(CONTRASTS, count) * (2 * side - 1)
        bias = rng.normal(0, self.daily, (self.sessions, 1))
        bias = (bias + rng.normal(0, self.drift, shape).cumsum(axis=1)).ravel()
        drive = self.weight * contrast + self.shift * (kind - 0.5) + bias
        choice, draws = rng.random(count) < 0.05 + 0.9 * special.expit(drive), rng.random(count)
        for trial in np.flatnonzero(draws < max(self.stay)):
            if draws[trial] < self.stay[int(choice[trial - 1] == side[trial - 1])]:
                choice[trial] = choice[trial - 1]
        return ChoiceTrials(
            ("left", "right"),
            choice.astype(np.int64),
            np.arange(count) // self.trials,
            np.ones(count, bool),
            {"contrast": contrast},
            reward=(choice == side).astype(float),
            variables={"kind": kind},
        )


Measure = Callable[[ChoiceTrials], Effect]


def _shift(trials: ChoiceTrials) -> Effect:
    return effects.shift(trials, trials.variables["kind"], ~trials.variables["kind"])


def _stimulus(trials: ChoiceTrials) -> Effect:
    return effects.stimulus_effect(trials, "contrast")


def _previous(trials: ChoiceTrials) -> Effect:
    return effects.previous_choice_effect(trials, [trials.variables["kind"]])


def _reward(trials: ChoiceTrials) -> Effect:
    return effects.reward_effect(trials, [trials.variables["kind"]])


def _claim(
    claim: str,
    truth: str,
    make: Callable[[np.random.Generator], ChoiceTrials],
    measure: Measure,
    least_power: float | None = None,
    subjects: int = 1,
) -> Scenario:
    """The one test, before the correction for a subject's other effects, which only lessens it."""

    def simulate(rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
        for _ in range(studies):
            own = [measure(make(rng)) for _ in range(subjects)]
            estimates = np.array([each.estimate for each in own])
            effect = effects.over_subjects(estimates) if subjects > 1 else own[0]
            if least_power:  # as if the correction for four effects were at its most severe
                yield Outcome(effect.p_value < ALPHA / 4 and effect.estimate > 0)
            else:
                yield Outcome(effect.p_value < ALPHA, effect.lower <= 0 <= effect.upper)

    studies = 200 if least_power else 1_000 if subjects == 1 else max(200, 3_000 // subjects)
    return Scenario(claim, truth, simulate, studies, 20 if subjects < 10 else 0, least_power)


def _any_effect(rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
    for _ in range(studies):
        trials = Subject(weight=0).simulate(rng)
        rows = effect_rows(trials, pd.DataFrame(dict(trials.variables)))
        yield Outcome(bool((rows["p_holm"] < ALPHA).any()))


def _real_shift(rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
    for _ in range(studies):
        trials = Subject(shift=0.6).simulate(rng)
        rows = effect_rows(trials, pd.DataFrame(dict(trials.variables)))
        [row] = rows[rows["effect"] == SHIFT].to_dict("records")  # of False less True
        yield Outcome(row["p_holm"] < ALPHA and row["estimate"] < 0)


def _two_step(interaction: float) -> Callable[[np.random.Generator], ChoiceTrials]:
    """A reward makes a repeat 20 points likelier, and that much more again after a common trial."""

    def make(rng: np.random.Generator) -> ChoiceTrials:
        count = 3_000
        session = np.arange(count) // 300
        reward, common = rng.random(count) < 0.5, rng.random(count) < 0.8
        stays = rng.uniform(0.4, 0.6, 10)[session] + reward * (0.2 + interaction * common)
        choice = np.roll(rng.random(count) > stays, 1).cumsum() % 2
        counted, variables = np.ones(count, bool), {"kind": common}
        rewards = reward.astype(float)
        return ChoiceTrials(("a", "b"), choice, session, counted, {}, rewards, variables=variables)

    return make


def _interaction(trials: ChoiceTrials) -> Effect:
    return effects.reward_interaction(trials, trials.variables["kind"], ~trials.variables["kind"])


def _own_shift(mean: float) -> Callable[[np.random.Generator], ChoiceTrials]:
    return lambda rng: Subject(sessions=3, shift=rng.normal(mean, 0.5)).simulate(rng)


_SHIFT, _GROUP = "A subject's curve shifts with `by`", "A group's curve shifts with `by`"
_STIMULUS, _PREVIOUS = "Choices depend on the stimulus", "Choices depend on the previous choice"
_REWARD, _REWARD_BY = "Choices depend on the previous reward", "A reward's effect depends on `by`"
_WANDERER = Subject(daily=0.5, drift=0.05)
_WANDERING = "12 subjects with no memory, whose bias drifts and differs by day"

SCENARIOS = [
    Scenario("Choices depend on anything", "a subject that guesses", _any_effect, 300, 20),
    _claim(_SHIFT, "no shift, a bias that drifts", Subject(daily=0.5, drift=0.05).simulate, _shift),
    _claim(_SHIFT, "no shift, one drifting session", Subject(1, 800, drift=0.05).simulate, _shift),
    _claim(
        _SHIFT,
        "no shift, `by` and bias change by the day",
        Subject(block=300, daily=0.5).simulate,
        _shift,
    ),
    Scenario(_SHIFT, "0.6 in log odds, 3,000 trials", _real_shift, 1_000, least_power=0.9),
    _claim(_GROUP, "6 animals whose shifts average 0", _own_shift(0), _shift, subjects=6),
    _claim(_GROUP, "6 animals, 1.2 ± 0.5 in log odds", _own_shift(1.2), _shift, 0.8, 6),
    _claim(
        _STIMULUS,
        "it is ignored, a bias drifts",
        Subject(weight=0, daily=0.5, drift=0.05).simulate,
        _stimulus,
    ),
    _claim(_STIMULUS, "a trained subject, 300 trials", Subject(1).simulate, _stimulus, 0.9),
    _claim(_PREVIOUS, "blocks shift it, nothing else", Subject(shift=1).simulate, _previous),
    _claim(
        _PREVIOUS,
        "40 subjects of 200 trials that ignore it",
        Subject(1, 200, shift=1).simulate,
        _previous,
        subjects=40,
    ),
    _claim(_PREVIOUS, _WANDERING, _WANDERER.simulate, _previous, subjects=12),
    _claim(_PREVIOUS, "a tenth are repeats", Subject(stay=(0.1, 0.1)).simulate, _previous, 0.9),
    _claim(_REWARD, "repeats that ignore it", Subject(stay=(0.2, 0.2)).simulate, _reward),
    _claim(_REWARD, _WANDERING, _WANDERER.simulate, _reward, subjects=12),
    _claim(_REWARD, "a fifth of wins are repeated", Subject(stay=(0, 0.2)).simulate, _reward, 0.8),
    _claim(_REWARD_BY, "a model-free learner", _two_step(0), _interaction),
    _claim(_REWARD_BY, "20 points more, 3,000 trials", _two_step(0.2), _interaction, 0.7),
]
