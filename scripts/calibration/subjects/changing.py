"""Simulated subjects whose weights switch or drift."""

import math

import numpy as np

from trialflow.analysis.arrays import Floats, Ints
from trialflow.analysis.choices.trials import ChoiceTrials

NAMES = ("contrast", "previous_choice", "win_stay", "bias")
"""The order of all weights here."""
SESSION = 500
USUAL = np.array([1.2, 0.3, 0.2, -0.2])
STATES = np.array([[4.0, 0.2, 0.0, 0.0], [0.8, 0.3, 0.3, 1.8], [0.8, 0.3, 0.3, -1.8]])
"""Engaged, and biased to either side."""
TRANSITIONS = np.array([[0.98, 0.01, 0.01], [0.03, 0.96, 0.01], [0.03, 0.01, 0.96]])


def choosing(rng: np.random.Generator, weights: Floats, session: int = SESSION) -> ChoiceTrials:
    """A subject with these weights [trial, name], which is paid for the contrast's side."""
    contrasts, draws = rng.normal(size=len(weights)), rng.random(len(weights))
    choices, rewards, side, outcome = [], [], 0, 0
    rows = zip(weights.tolist(), contrasts.tolist(), draws.tolist(), strict=True)
    for trial, ((gain, repeating, win_stay, bias), contrast, draw) in enumerate(rows):
        previous = side if trial % session else 0
        drive = gain * contrast + (repeating + win_stay * outcome) * previous + bias
        side = 1 if draw < (1 + math.tanh(drive / 2)) / 2 else -1
        outcome = 1 if side * contrast > 0 else -1
        choices.append(side > 0)
        rewards.append(outcome > 0)
    return ChoiceTrials(
        options=("left", "right"),
        choice=np.array(choices, np.int64),
        session=np.arange(len(weights)) // session + 1,
        counted=np.ones(len(weights), bool),
        stimuli={"contrast": contrasts},
        reward=np.array(rewards, float),
    )


def chain(rng: np.random.Generator, trials: int, transitions: Floats = TRANSITIONS) -> Ints:
    """Each trial's state, from 0. A session starts in any."""
    edges, states = transitions.cumsum(axis=1).tolist(), [0]
    for trial, draw in enumerate(rng.random(trials).tolist()):
        onward = sum(draw > edge for edge in edges[states[-1]][:-1])
        states.append(onward if trial % SESSION else int(draw * len(edges)))
    return np.array(states[1:])


def walks(rng: np.random.Generator, trials: int, sigmas: Floats) -> Floats:
    """Weights [trial, name] that drift from the `USUAL` ones."""
    return np.asarray(USUAL + (sigmas * rng.normal(size=(trials, len(USUAL)))).cumsum(axis=0))
