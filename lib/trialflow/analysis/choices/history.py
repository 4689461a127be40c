"""Logistic regression of a choice on the stimuli and on the trials before it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from trialflow.analysis.arrays import Floats, Ints
from trialflow.analysis.choices.intervals import Z, widening
from trialflow.analysis.choices.model import CannotFit, ChoiceModel, Parameter, of_two
from trialflow.analysis.choices.regressors import checked_regressors, regressors, scaled
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.specs.catalogue.choice_models.history import HistoryOptions

MOST_STEPS = 100
LARGEST_DRIVE = 500
"""Beyond it a probability would round to 0."""


def logistic_weights(design: Floats, choice: Ints) -> Floats:
    """The likeliest weights of regressors [trial, regressor] that overlap, by Newton's method."""
    signed, weights = design * (2.0 * choice - 1)[:, None], np.zeros(design.shape[1])
    for _ in range(MOST_STEPS):
        drive = signed @ weights
        miss, so_far = special.expit(-drive), special.log_expit(drive).sum()
        slope = signed.T @ miss
        step = np.linalg.lstsq(signed.T * (miss * (1 - miss)) @ signed, slope)[0]
        if slope @ step < 1e-9:
            return np.asarray(weights + step)
        while special.log_expit(signed @ (weights + step)).sum() < so_far - 1e-6:
            step /= 2
        weights = weights + step
    raise CannotFit("its fit did not converge; give it fewer `stimulus` columns or lower `lags`")


@dataclass(frozen=True)
class History(ChoiceModel):
    """A weight for each regressor, by maximum likelihood."""

    weights: dict[str, float]
    margins: dict[str, float]
    """Half the length of each weight's 95% interval."""
    lags: int

    @classmethod
    def fit(cls, trials: ChoiceTrials, options: HistoryOptions, rng: np.random.Generator) -> Self:
        columns = checked_regressors(trials, options.lags)
        design, sizes = scaled(columns, trials)
        choice = trials.choice[trials.counted]
        weights = logistic_weights(design, choice)
        drive, side = np.clip(design @ weights, -LARGEST_DRIVE, LARGEST_DRIVE), 2.0 * choice - 1
        slopes = design / (2 * np.cosh(drive / 2))[:, None]
        factors = widening(slopes, side * np.exp(-side * drive / 2), trials.session[trials.counted])
        margins = Z * factors * np.linalg.norm(np.linalg.pinv(slopes), axis=1)
        return cls(
            dict(zip(columns, weights / sizes, strict=True)),
            dict(zip(columns, margins / sizes, strict=True)),
            options.lags,
        )

    @property
    def n_parameters(self) -> int:
        return len(self.weights)

    def parameters(self) -> Iterator[Parameter]:
        for name, weight in self.weights.items():
            yield Parameter(name, weight, weight - self.margins[name], weight + self.margins[name])

    def probabilities(self, trials: ChoiceTrials) -> Floats:
        columns = regressors(trials, self.lags)
        drive = np.sum([weight * columns[name] for name, weight in self.weights.items()], axis=0)
        return of_two(special.expit(drive))
