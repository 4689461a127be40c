"""Simulated subjects who judge a stimulus."""

import math

import numpy as np
from numpy.typing import ArrayLike

from trialflow.analysis.arrays import Floats
from trialflow.analysis.choices.trials import ChoiceTrials

CONTRASTS = np.array([-100, -25, -12.5, -6.25, 0, 6.25, 12.5, 25, 100])
COHERENCES = np.array([0, 0.032, 0.064, 0.128, 0.256, 0.512])


def as_trials(
    stimulus: Floats,
    choice: ArrayLike,
    sessions: int = 1,
    reward: Floats | None = None,
    rt: Floats | None = None,
) -> ChoiceTrials:
    """In sessions of equal length. The stimulus is named `x`."""
    n = len(stimulus)
    return ChoiceTrials(
        ("left", "right"),
        np.asarray(choice, np.int64),
        np.arange(n) * sessions // n,
        np.ones(n, bool),
        {"x": stimulus},
        reward=reward,
        rt=rt,
    )


def observer(
    rng: np.random.Generator,
    stimulus: Floats,
    curve: tuple[float, float, float, float],
    sessions: int = 1,
    wander: float = 0.0,
) -> ChoiceTrials:
    """It compares a noisy sense of the stimulus with its bias, unless it lapses.

    `curve` is its bias, width and two lapse rates, and `wander` the SD of each session's own bias.
    """
    (bias, width, low, high), n = curve, len(stimulus)
    criterion = rng.normal(bias, wander, sessions)[np.arange(n) * sessions // n]
    sensed = (stimulus - criterion) / width + rng.normal(0, math.sqrt(0.5), n)
    lapse = rng.random(n)
    return as_trials(stimulus, (lapse < low) | ((sensed > 0) & (lapse < 1 - high)), sessions)


def creature_of_habit(
    rng: np.random.Generator,
    n: int,
    weights: tuple[float, float, float, float],
    sessions: int = 1,
    wander: float = 0.0,
) -> ChoiceTrials:
    """Its `weights` are of the stimulus, its last choice, that times its success, and a constant.

    Each session adds to the second a number whose SD is `wander`.
    """
    stimulus, noise = rng.normal(size=n), rng.logistic(size=n)
    sides, rewards = np.zeros(n), np.zeros(n)
    for session in np.split(np.arange(n), sessions):
        side, success, habit = 0, 0, rng.normal(weights[1], wander)
        for at in session:
            urge = weights[0] * stimulus[at] + (habit + weights[2] * success) * side + weights[3]
            side = 1 if urge > noise[at] else -1
            success = 1 if side * stimulus[at] > 0 else -1
            sides[at], rewards[at] = side, success > 0
    return as_trials(stimulus, sides > 0, sessions, rewards)


def accumulator(
    rng: np.random.Generator,
    stimulus: Floats,
    process: tuple[float, float, float, float, float],
    guess_span: float = 2.0,
    step: float = 0.002,
) -> ChoiceTrials:
    """It walks to a bound in small steps. `process` is its drift, bound, non-decision time, leak
    and collapse rate. A crossing within a step is drawn from the Brownian bridge."""
    (drift, bound, non_decision, leak, rate), n = process, len(stimulus)
    choice, rt = np.zeros(n, bool), np.zeros(n)
    walking, place, time = np.arange(n), np.zeros(n), 0.0
    while len(walking):
        moved = place + (drift * stimulus[walking] - leak * place) * step
        moved += rng.normal(0, math.sqrt(step), len(walking))
        before, after = bound * np.exp(-rate * np.array([time, time + step]))
        gaps = (before - np.sign(moved) * place) * (after - abs(moved))
        ends = 2 * gaps / step < rng.exponential(size=len(walking))
        choice[walking[ends]], rt[walking[ends]] = moved[ends] > 0, time + step / 2 + non_decision
        walking, place, time = walking[~ends], moved[~ends], time + step
    guesses = rng.random(n) < 0.02
    choice = np.where(guesses, rng.random(n) < 0.5, choice)
    return as_trials(stimulus, choice, rt=np.where(guesses, rng.uniform(0, guess_span, n), rt))
