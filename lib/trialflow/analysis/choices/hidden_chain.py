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
    states, moves = np.empty(likelihoods.shape), np.zeros(transitions.shape)
    future, ahead = np.ones((2, len(transitions)))
    _backward(likelihoods, transitions, starts, predicted, evidence, future, ahead, states, moves)
    return Smoothed(float(np.log(evidence).sum()), states, moves)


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
def _backward(
    likelihoods: Floats,
    transitions: Floats,
    starts: Flags,
    predicted: Floats,
    evidence: Floats,
    future: Floats,
    ahead: Floats,
    posterior: Floats,
    moves: Floats,
) -> None:
    """`future` is how much likelier each state makes the rest of the session, and `ahead` is the
    same with the trial's own choice."""
    trials, states = likelihoods.shape
    for trial in range(trials - 1, -1, -1):
        for state in range(states):
            ahead[state] = future[state] * (likelihoods[trial, state] / evidence[trial])
            posterior[trial, state] = predicted[trial, state] * ahead[state]
            future[state] = 1.0
        if not starts[trial]:
            for last in range(states):
                joint = predicted[trial - 1, last] * likelihoods[trial - 1, last]
                present, total = joint / evidence[trial - 1], 0.0
                for state in range(states):
                    onward = transitions[last, state] * ahead[state]
                    moves[last, state] += present * onward
                    total += onward
                future[last] = total
