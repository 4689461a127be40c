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
SAME_BITS = 1e-5
"""Scores that differ by less than this in every fold come from the same predictions."""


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


def cross_validate(
    fit: Callable[[ChoiceTrials], ChoiceModel],
    trials: ChoiceTrials,
    coded: Callable[[Flags], ChoiceTrials] | None = None,
) -> HeldOut:
    """Fit a model without each fold in turn, and score its predictions of that fold.

    If the trials' codes were found from their choices, `coded` finds them from some trials alone.
    """
    fold, bits = folds(trials), np.empty(FOLDS)
    for number in range(FOLDS):
        held_out = fold == number
        whole = coded(~held_out) if coded else trials
        training = whole.counting(~held_out)
        counts = np.bincount(trials.choice[training.counted], minlength=len(trials.options))
        coin = np.broadcast_to(counts / counts.sum(), (len(trials), len(counts)))
        predicted = fit(training).probabilities(whole)
        gain = _mean_log(predicted, trials, held_out) - _mean_log(coin, trials, held_out)
        bits[number] = gain / math.log(2)
    return HeldOut(np.bincount(fold[trials.counted], minlength=FOLDS), bits)


def is_clearly_above(bits: Floats, other: Floats) -> bool:
    """Whether the 95% interval of the difference, over the folds, is above 0."""
    return bool(t_interval(bits - other).lower > 0)


def best_model(scores: Mapping[str, HeldOut], n_parameters: Mapping[str, int]) -> str | None:
    """The model with the most bits, if it clearly beats the coin and each that is as simple.

    Models that make the same predictions count as one, under the name of the simplest or first.
    One that was fitted but has no score has not been beaten.
    """
    distinct: dict[str, HeldOut] = {}
    for name in sorted(scores, key=n_parameters.__getitem__):
        if not any(abs(scores[name].bits - x.bits).max() < SAME_BITS for x in distinct.values()):
            distinct[name] = scores[name]
    if not distinct:
        return None
    top = max(distinct, key=lambda name: distinct[name].mean_bits)
    if any(name not in scores and n <= n_parameters[top] for name, n in n_parameters.items()):
        return None
    bits = distinct.pop(top).bits
    rivals = [own.bits for name, own in distinct.items() if n_parameters[name] <= n_parameters[top]]
    return top if all(is_clearly_above(bits, own) for own in (np.zeros(FOLDS), *rivals)) else None
