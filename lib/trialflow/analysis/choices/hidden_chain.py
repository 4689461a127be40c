"""The forward and backward passes over a hidden Markov chain that starts evenly in each session."""

from typing import NamedTuple

import numpy as np

from trialflow.analysis.arrays import Flags, Floats
from trialflow.analysis.compiling import compiled


class Filtered(NamedTuple):
    """What is known of the states from the past alone."""

    predicted: Floats
    """[trial, state]: the probability of each state, given the trials before."""
    evidence: Floats
    """The probability of each trial's choice, given the trials before."""


class Smoothed(NamedTuple):
    """What is known of the states from the whole session."""

    log_likelihood: float
    states: Floats
    """[trial, state]: the probability of each state."""
    moves: Floats
    """[from, to]: the expected number of transitions."""


def filtered(likelihoods: Floats, transitions: Floats, starts: Flags) -> Filtered:
    """`likelihoods` are [trial, state], and equal across states where a choice is missing."""
    past = Filtered(np.empty(likelihoods.shape), np.empty(len(likelihoods)))
    _forward(likelihoods, transitions, starts, *past)
    return past


def smoothed(likelihoods: Floats, transitions: Floats, starts: Flags) -> Smoothed:
    """It takes what `filtered` takes."""
    predicted, evidence = filtered(likelihoods, transitions, starts)
    scaled = likelihoods * (1 / evidence)[:, None]
    future = np.ones(likelihoods.shape)
    _backward(scaled, transitions, starts, future)
    present, ahead = predicted * scaled, scaled * future
    ahead[starts] = 0
    moves = transitions * (present[:-1].T @ ahead[1:])
    return Smoothed(float(np.log(evidence).sum()), present * future, moves)


@compiled
def _forward(
    likelihoods: Floats, transitions: Floats, starts: Flags, predicted: Floats, evidence: Floats
) -> None:
    trials, states = likelihoods.shape
    total = 1.0
    for trial in range(trials):
        before, total = total, 0.0
        for state in range(states):
            chance = 1.0 / states
            if not starts[trial]:
                chance = 0.0
                for last in range(states):
                    joint = predicted[trial - 1, last] * likelihoods[trial - 1, last]
                    chance += joint * transitions[last, state]
                chance /= before
            predicted[trial, state] = chance
            total += chance * likelihoods[trial, state]
        evidence[trial] = total


@compiled
def _backward(scaled: Floats, transitions: Floats, starts: Flags, future: Floats) -> None:
    """`future`, all 1 at first, becomes how much likelier each state makes the session's rest."""
    trials, states = scaled.shape
    for trial in range(trials - 1, 0, -1):
        if not starts[trial]:
            for last in range(states):
                total = 0.0
                for state in range(states):
                    total += transitions[last, state] * scaled[trial, state] * future[trial, state]
                future[trial - 1, last] = total
