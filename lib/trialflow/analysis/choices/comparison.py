"""Compare models of a subject's choices on the same held-out trials."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from trialflow.analysis.arrays import Flags, Floats, Ints
from trialflow.analysis.choices.model import ChoiceModel
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.analysis.statistics import t_interval

FOLDS = 5
SMALLEST_FOLD = 0.25
"""Of an even share. Sessions that would leave a smaller fold are cut into stretches instead."""
GUESSES = 1e-4
"""The share of even guesses in each held-out prediction. It caps one surprise at 14 bits."""


class HeldOut(NamedTuple):
    """A model's score in each fold."""

    trials: Ints
    bits: Floats
    """A trial: its log likelihood, less that of a coin with the other folds' rate."""

    @property
    def mean_bits(self) -> float:
        """Over all trials."""
        return float(self.bits @ self.trials / self.trials.sum())


def folds(trials: ChoiceTrials) -> Ints:
    """Each counted trial's fold, from 0; and -1 for the others.

    Each session in turn goes to the fold with the fewest trials, so that every fold has early
    sessions and late ones.
    """
    _, session, lengths = np.unique(
        trials.session[trials.counted], return_inverse=True, return_counts=True
    )
    sizes, of_session = np.zeros(FOLDS, np.int64), np.empty(len(lengths), np.int64)
    for position, length in enumerate(lengths):
        of_session[position] = smallest = sizes.argmin()
        sizes[smallest] += length
    count, fold = len(session), np.full(len(trials), -1)
    is_even = sizes.min() >= SMALLEST_FOLD * count / FOLDS
    fold[trials.counted] = of_session[session] if is_even else np.arange(count) * FOLDS // count
    return fold


def _mean_log(probabilities: Floats, trials: ChoiceTrials, held_out: Flags) -> float:
    chosen = probabilities[held_out, trials.choice[held_out]]
    return float(np.log((1 - GUESSES) * chosen + GUESSES / len(trials.options)).mean())


def cross_validate(fit: Callable[[ChoiceTrials], ChoiceModel], trials: ChoiceTrials) -> HeldOut:
    """Fit a model without each fold in turn, and score its predictions of that fold."""
    fold, bits = folds(trials), np.empty(FOLDS)
    for number in range(FOLDS):
        held_out, training = fold == number, trials.counting(fold != number)
        counts = np.bincount(trials.choice[training.counted], minlength=len(trials.options))
        coin = np.broadcast_to(counts / counts.sum(), (len(trials), len(counts)))
        predicted = fit(training).probabilities(trials)
        gain = _mean_log(predicted, trials, held_out) - _mean_log(coin, trials, held_out)
        bits[number] = gain / math.log(2)
    return HeldOut(np.bincount(fold[trials.counted], minlength=FOLDS), bits)


def is_clearly_above(bits: Floats, other: Floats) -> bool:
    """Whether the 95% interval of the difference, over the folds, is above 0."""
    return bool(t_interval(bits - other).lower > 0)


def best_model(bits: Mapping[str, Floats], n_parameters: Mapping[str, int]) -> str | None:
    """The model that clearly beats the coin and all as simple as it, and that none clearly beats.

    `bits` has each model's score in each fold. There is at most one such model.
    """
    coin = np.zeros(FOLDS)
    for name, own in bits.items():
        others = [other for other in bits if other != name]
        simpler = [bits[other] for other in others if n_parameters[other] <= n_parameters[name]]
        is_beaten = any(is_clearly_above(bits[other], own) for other in others)
        if not is_beaten and all(is_clearly_above(own, each) for each in (coin, *simpler)):
            return name
    return None
