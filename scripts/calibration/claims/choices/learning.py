"""Claims that a subject is above chance in trials, or has learnt."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from calibration.scenario import Outcome, Scenario
from trialflow.analysis.arrays import Floats, Ints
from trialflow.analysis.choices.scores import Scores
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.specs.significance import ALPHA

Rng = np.random.Generator
Chooser = Callable[[Rng, Ints, int], Ints]
"""Makes the choices, given the right answers and the number of options."""
SESSION = 100
"""Trials."""


@dataclass(frozen=True)
class Task:
    words: str
    block: int = 0
    """The trials for which one option is favoured, before the next is. With 0, it is the first."""
    favour: float = 0.0
    """The share of trials in which the favoured option is right by rule. The rest are random."""
    options: int = 2
    trials: int = 600
    has_stimulus: bool = False

    def answers(self, rng: Rng) -> Ints:
        favoured = np.arange(self.trials) // (self.block or self.trials) % self.options
        is_ruled = rng.random(self.trials) < self.favour
        return np.where(is_ruled, favoured, rng.integers(self.options, size=self.trials))


def _biased(rng: Rng, answers: Ints, options: int) -> Ints:
    return np.where(rng.random(len(answers)) < 0.7, 0, rng.integers(options, size=len(answers)))


def _repeating(rng: Rng, answers: Ints, options: int) -> Ints:
    now = np.arange(len(answers))
    is_fresh = (rng.random(len(now)) < 0.1) | (now % SESSION == 0)
    return rng.integers(options, size=len(now))[np.maximum.accumulate(now * is_fresh)]


def _with_bias(rng: Rng, logits: Floats) -> Ints:
    return (rng.random(len(logits)) < special.expit(logits)).astype(np.int64)


def _daily(rng: Rng, answers: Ints, options: int) -> Ints:
    return _with_bias(rng, rng.normal(0, 1.5, len(answers) // SESSION).repeat(SESSION))


def _drifting(rng: Rng, answers: Ints, options: int) -> Ints:
    return _with_bias(rng, rng.normal(0, 0.1, len(answers)).cumsum())


def _following(rng: Rng, answers: Ints, options: int) -> Ints:
    return np.where(rng.random(len(answers)) < 0.8, np.roll(answers, 1), _biased(rng, answers, 2))


def _skilled(habit: Chooser, top: float) -> Chooser:
    """It knows the answer ever more often, up to the share `top`, and else follows its habit."""

    def choose(rng: Rng, answers: Ints, options: int) -> Ints:
        knows = rng.random(len(answers)) < np.linspace(0, top, len(answers))
        return np.where(knows, answers, habit(rng, answers, options))

    return choose


def _trials(task: Task, choice: Ints, side: Ints, **success: Any) -> ChoiceTrials:
    return ChoiceTrials(
        options=tuple("abcd"[: task.options]),
        choice=choice,
        session=np.arange(task.trials) // SESSION,
        counted=np.ones(task.trials, bool),
        stimuli={"side": side.astype(float)} if task.has_stimulus else {},
        **success,
    )


def _outcome(trials: ChoiceTrials) -> Outcome:
    """Either test counts as a claim."""
    scores = Scores.of(trials)
    assert scores is not None
    found = scores.tests()
    return Outcome(found.get("p_value", 1) < ALPHA or found.get("evident_trial") is not None)


_CLAIM = "A subject's trials are above chance, or learnt"


def _scenario(
    who: str, chooser: Chooser, task: Task, least_power: float | None = None, quick: int = 0
) -> Scenario:
    def simulate(rng: Rng, studies: int) -> Iterator[Outcome]:
        for _ in range(studies):
            answers = task.answers(rng)
            choice = chooser(rng, answers, task.options)
            yield _outcome(_trials(task, choice, answers, correct=1.0 * (choice == answers)))

    studies = 50 if least_power else 300 if task.options == 2 else 150
    return Scenario(_CLAIM, f"{who}; {task.words}", simulate, studies, quick, least_power)


def _bandit(rng: Rng, studies: int) -> Iterator[Outcome]:
    task = Task("", has_stimulus=True)
    for _ in range(studies):
        cue = task.answers(rng)
        choice = _skilled(_biased, 1.0)(rng, cue, 2)
        reward = rng.random(task.trials) < np.where(choice == cue, 0.8, 0.6)
        yield _outcome(_trials(task, choice, cue, reward=1.0 * reward))


_EVEN = Task("even answers")
_UNEVEN = Task("one side is right in 80%", favour=0.6)
_BLOCKS = Task("blocks of 50 with one side right", 50, 1.0)
_DAYS = Task("one side is right in 80% of each session", SESSION, 0.6)
_CUED = Task("a stimulus, on one side in 80% of each block", 50, 0.6, has_stimulus=True)
_FOUR = Task("4 options, of which one is right in 70%", 0, 0.6, 4)
_FOUR_BLOCKS = Task("4 options, each right for 50 trials", 50, 1.0, 4)

SCENARIOS = [
    _scenario("a side bias", _biased, _EVEN),
    _scenario("a side bias", _biased, _UNEVEN, quick=20),
    _scenario("a side bias", _biased, _BLOCKS),
    _scenario("a new bias each session", _daily, _DAYS),
    _scenario("a drifting bias", _drifting, _UNEVEN),
    _scenario("a drifting bias", _drifting, _BLOCKS),
    _scenario("it repeats 95% of its choices", _repeating, _BLOCKS, quick=20),
    _scenario("it follows the last right answer", _following, _CUED),
    _scenario("a bias", _biased, _FOUR),
    _scenario("it repeats itself", _repeating, _FOUR_BLOCKS),
    Scenario(_CLAIM, "only `reward`, in a cued bandit that pays 80% and 60%", _bandit, 100),
    _scenario("a biased learner that reaches 70%", _skilled(_biased, 0.4), _EVEN, 0.9),
    _scenario("a biased learner", _skilled(_biased, 0.6), _CUED, 0.9),
    _scenario("it follows the last right answer", _following, _BLOCKS, 0.8),
    _scenario("a biased learner", _skilled(_biased, 0.6), _FOUR, 0.9),
]
