"""A logistic regression whose weights take Gaussian random walks (Roy et al., 2021)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from trialflow.analysis.arrays import Floats, Ints
from trialflow.analysis.choices.intervals import Z
from trialflow.analysis.choices.model import (
    POSITION,
    CannotFit,
    ChoiceModel,
    Parameter,
    require_trials,
)
from trialflow.analysis.choices.regressors import (
    checked_regressors,
    named_regressors,
    regressors,
    scaled,
    standardiser,
)
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.analysis.choices.walk_evidence import Evidence, Walks, best_walks, weight_errors
from trialflow.analysis.choices.walk_smoother import predict_drives
from trialflow.specs.catalogue.choice_models.changing import DriftingOptions


@dataclass(frozen=True)
class Drifting(ChoiceModel):
    """The walks go on from one session to the next, with a step for each answered trial."""

    names: tuple[str, ...]
    """Of the regressors."""
    lags: int
    positions: Ints
    """Of the trials to which it was fitted."""
    sizes: Floats
    """By what each regressor is divided for the `evidence` and the `walks`."""
    evidence: Evidence
    walks: Walks

    @classmethod
    def fit(cls, trials: ChoiceTrials, options: DriftingOptions, rng: np.random.Generator) -> Self:
        _require_known(options.regressors, regressors(trials, options.lags))
        columns = checked_regressors(trials, options.lags, options.regressors or None)
        require_trials(trials, 2 * len(columns))
        design, sizes = scaled(columns, trials)
        spread = options.initial_sd * sizes[:, None] * standardiser(columns, trials)
        positions = np.flatnonzero(trials.counted)
        gaps = np.diff(positions, prepend=positions[0]).astype(float)
        choices = trials.choice[positions].astype(float)
        evidence = Evidence(np.ascontiguousarray(design), choices, gaps, spread @ spread.T)
        return cls(tuple(columns), options.lags, positions, sizes, evidence, best_walks(evidence))

    @property
    def sigmas(self) -> Floats:
        """The SD of each weight's step, in the file's units."""
        return self.walks.sigmas / self.sizes

    @property
    def weights(self) -> Floats:
        """[fitted trial, regressor], given all trials, in the file's units."""
        return self.walks.weights / self.sizes

    @property
    def n_parameters(self) -> int:
        """Each weight has its first value and its sigma."""
        return 2 * len(self.names)

    def parameters(self) -> Iterator[Parameter]:
        for name, sigma in zip(self.names, self.sigmas, strict=True):
            yield Parameter(f"log2_sigma_{name}", math.log2(sigma))

    def log_likelihood(self, trials: ChoiceTrials) -> float:
        """The log evidence: the likelihood of the sigmas, with the weights integrated out."""
        return self.walks.log_evidence

    def probabilities(self, trials: ChoiceTrials) -> Floats:
        """From a filter that follows the weights through the earlier choices.

        It starts from the fit's own first weights, as sure of them as the fit was. From a vague
        start it would pay, in the first fold, for learning what a fixed regression is given.
        """
        begun = trials.counted.cumsum() > 0
        gaps, first = begun.astype(float), int(begun.argmax())
        gaps[first] = abs(first - self.positions[0])
        design, drives = named_regressors(trials, self.names, self.lags), np.empty(len(trials))
        choices = np.where(trials.counted, trials.choice, -1.0)
        start = self.weights[0], self.walks.first_covariance / np.outer(self.sizes, self.sizes)
        spare = np.empty(len(self.names))
        predict_drives(design, gaps, self.sigmas**2, choices, *start, spare, drives)
        return _of_drives(drives)

    def tables(self, trials: ChoiceTrials) -> Mapping[str, Mapping[str, ArrayLike]]:
        errors = [weight_errors(self.evidence, self.walks, n) for n in range(len(self.names))]
        margins = Z * np.column_stack(errors) / self.sizes
        columns = {
            POSITION: self.positions.repeat(len(self.names)),
            "parameter": np.tile(self.names, len(self.positions)),
            "value": self.weights.ravel(),
            "ci_lower": (self.weights - margins).ravel(),
            "ci_upper": (self.weights + margins).ravel(),
        }
        return {"weights": columns}

    def as_agent(self, places: Ints) -> ChoiceModel:
        return _Replay(self, self.weights_at(places))

    def weights_at(self, places: Ints) -> Floats:
        """[place, regressor]. Between two fitted trials, a walk's likeliest path is straight."""
        return np.column_stack([np.interp(places, self.positions, each) for each in self.weights.T])


@dataclass(frozen=True)
class _Replay(ChoiceModel):
    """An agent whose weights follow those of a subject, whatever it chooses itself."""

    fitted: Drifting
    weights: Floats
    """[trial that it is given, regressor]"""

    @classmethod
    def fit(cls, trials: ChoiceTrials, options: DriftingOptions, rng: np.random.Generator) -> Self:
        fitted = Drifting.fit(trials, options, rng)
        return cls(fitted, fitted.weights_at(np.arange(len(trials))))

    @property
    def n_parameters(self) -> int:
        return self.fitted.n_parameters

    def parameters(self) -> Iterator[Parameter]:
        return self.fitted.parameters()

    def probabilities(self, trials: ChoiceTrials) -> Floats:
        design = named_regressors(trials, self.fitted.names, self.fitted.lags)
        return _of_drives((design * self.weights[: len(trials)]).sum(axis=1))


def _require_known(names: Sequence[str], columns: Mapping[str, Floats]) -> None:
    for name in (name for name in names if name not in columns):
        known = ", ".join(f"`{each}`" for each in columns)
        raise CannotFit(f"these trials have no regressor `{name}`; list only some of {known}")


def _of_drives(drives: Floats) -> Floats:
    return np.asarray(special.expit(np.column_stack([-drives, drives])))
