"""What every model of choices provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from trialflow.analysis.arrays import Floats, Ints
from trialflow.analysis.choices.trials import ChoiceTrials

POSITION = "position"
"""In a model's table of trials, the column with each one's position among the `ChoiceTrials`."""
TRIALS_PER_PARAMETER = 10
"""A model is not fitted to fewer trials than this for each of its parameters."""


class CannotFit(Exception):
    """These trials give the model no sound fit. The message gives the reason, and any remedy."""


class Parameter(NamedTuple):
    """A fitted value, with its 95% interval if the model has one."""

    name: str
    value: float
    lower: float = math.nan
    upper: float = math.nan
    state: int | None = None
    """From 1, in a model that has several."""


class ChoiceModel(ABC):
    """A subclass is a model of how a subject chooses, and an instance is one fit of it."""

    @classmethod
    @abstractmethod
    def fit(cls, trials: ChoiceTrials, options: Any, rng: np.random.Generator) -> Self:
        """Fit the choices of the `counted` trials, or raise `CannotFit`."""

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """How many numbers were fitted. The model with fewer is the simpler."""

    @abstractmethod
    def parameters(self) -> Iterable[Parameter]:
        """The fitted values that are to be reported."""

    @abstractmethod
    def probabilities(self, trials: ChoiceTrials) -> Floats:
        """[trial, option]: the probability of each choice, just before it is made.

        A row may depend on that trial's stimuli and on all of earlier trials, but never on its own
        choice, reward or reaction time, or on later trials. Held-out trials are scored by it, and
        the fitted model does a task by drawing from it.
        """

    def log_likelihood(self, trials: ChoiceTrials) -> float:
        """Of the `counted` trials to which it was fitted."""
        chosen = self.probabilities(trials)[np.arange(len(trials)), trials.choice]
        return float(np.log(chosen[trials.counted]).sum())

    def tables(self, trials: ChoiceTrials) -> Mapping[str, Mapping[str, ArrayLike]]:
        """The columns of its rows in further tables of the record, by the tables' names."""
        return {}

    def as_agent(self, places: Ints) -> "ChoiceModel":
        """The model that does a task, in trials that stand for those of its own at `places`."""
        return self

    def reaction_times(self, trials: ChoiceTrials, rng: np.random.Generator) -> Floats | None:
        """Draw the seconds that it takes for each of these choices, if it models them."""
        return None


def require_trials(trials: ChoiceTrials, n_parameters: int) -> None:
    """Raise `CannotFit` if the counted trials are too few for so many parameters."""
    if (have := int(trials.counted.sum())) < (need := TRIALS_PER_PARAMETER * n_parameters):
        raise CannotFit(
            f"its {n_parameters:,} parameters need at least {need:,} trials, and there are {have:,}"
        )


def of_two(last: Floats) -> Floats:
    """[trial, option], from the probabilities of the last of two options."""
    return np.stack([1 - last, last], axis=1)
