"""Logistic regression of a choice on the stimuli and on the trials before it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from trialflow.analysis.arrays import Floats
from trialflow.analysis.choices.model import (
    CannotFit,
    ChoiceModel,
    Parameter,
    of_two,
    require_trials,
)
from trialflow.analysis.choices.regressors import regressors
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.specs.catalogue.choice_models import HistoryOptions


@dataclass(frozen=True)
class History(ChoiceModel):
    """A weight for each regressor, by maximum likelihood."""

    weights: dict[str, float]
    lags: int

    @classmethod
    def fit(cls, trials: ChoiceTrials, options: HistoryOptions, rng: np.random.Generator) -> Self:
        columns = regressors(trials, options.lags)
        require_trials(trials, len(columns))
        design = np.column_stack([*columns.values()])[trials.counted]
        chosen, weights = trials.choice[trials.counted], np.zeros(len(columns))
        for _ in range(50):
            last = special.expit(design @ weights)
            curvature = design.T * (last * (1 - last)) @ design
            weights += (step := np.linalg.lstsq(curvature, design.T @ (chosen - last))[0])
            if abs(design @ step).max() < 1e-8:
                return cls(dict(zip(columns, weights, strict=True)), options.lags)
        raise CannotFit("its fit did not converge")

    @property
    def n_parameters(self) -> int:
        return len(self.weights)

    def parameters(self) -> Iterator[Parameter]:
        return (Parameter(*each) for each in self.weights.items())

    def probabilities(self, trials: ChoiceTrials) -> Floats:
        columns = regressors(trials, self.lags)
        drive = np.sum([weight * columns[name] for name, weight in self.weights.items()], axis=0)
        return of_two(special.expit(drive))
