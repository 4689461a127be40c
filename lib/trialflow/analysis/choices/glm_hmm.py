"""A logistic regression in each of several hidden states (Ashwood et al., 2022)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from trialflow.analysis.arrays import Flags, Floats
from trialflow.analysis.choices.hidden_chain import filtered, smoothed
from trialflow.analysis.choices.history import logistic_weights
from trialflow.analysis.choices.intervals import Z
from trialflow.analysis.choices.model import POSITION, ChoiceModel, Parameter, require_trials
from trialflow.analysis.choices.regressors import (
    checked_regressors,
    named_regressors,
    standardiser,
)
from trialflow.analysis.choices.state_search import best_states, choice_likelihoods
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.specs.catalogue.choice_models.changing import GlmHmmOptions


@dataclass(frozen=True)
class GlmHmm(ChoiceModel):
    """The states are in order of their share of the trials, from the largest."""

    names: tuple[str, ...]
    """Of the regressors."""
    lags: int
    weights: Floats
    """[state, regressor], in the file's units."""
    margins: Floats
    """Half the length of each weight's 95% interval."""
    transitions: Floats
    """[from, to]"""
    shares: Floats

    @classmethod
    def fit(cls, trials: ChoiceTrials, options: GlmHmmOptions, rng: np.random.Generator) -> Self:
        columns = checked_regressors(trials, options.lags)
        require_trials(trials, _count(options.states, len(columns)))
        to_file, kept = standardiser(columns, trials), _bear_on_fit(trials)
        design = np.column_stack([*columns.values()]) @ to_file
        fixed = logistic_weights(design[trials.counted], trials.choice[trials.counted])
        signed, starts = _signed(design, trials)[kept], trials.starts[kept]
        found = best_states(
            signed, starts, fixed, options.states, options.starts, options.prior, rng
        )
        states = smoothed(choice_likelihoods(signed, found.weights), found.transitions, starts)
        shares = states.states[trials.counted[kept]].mean(axis=0)
        variances = (to_file @ found.covariances @ to_file.T).diagonal(axis1=1, axis2=2)
        order = np.argsort(-shares, kind="stable")
        return cls(
            names=tuple(columns),
            lags=options.lags,
            weights=(found.weights @ to_file.T)[order],
            margins=Z * np.sqrt(variances[order]),
            transitions=found.transitions[np.ix_(order, order)],
            shares=shares[order],
        )

    @property
    def n_parameters(self) -> int:
        return _count(*self.weights.shape)

    def parameters(self) -> Iterator[Parameter]:
        for row, (weights, margins) in enumerate(zip(self.weights, self.margins, strict=True)):
            for name, weight, margin in zip(self.names, weights, margins, strict=True):
                yield Parameter(name, weight, weight - margin, weight + margin, row + 1)
            yield Parameter("dwell", 1 / (1 - self.transitions[row, row]), state=row + 1)
            yield Parameter("share", self.shares[row], state=row + 1)

    def probabilities(self, trials: ChoiceTrials) -> Floats:
        design = named_regressors(trials, self.names, self.lags)
        likelihoods = choice_likelihoods(_signed(design, trials), self.weights)
        states = filtered(likelihoods, self.transitions, trials.starts).predicted
        in_state = [choice_likelihoods(side * design, self.weights) for side in (-1, 1)]
        return np.column_stack([(states * each).sum(axis=1) for each in in_state])

    def tables(self, trials: ChoiceTrials) -> Mapping[str, Mapping[str, ArrayLike]]:
        design = named_regressors(trials, self.names, self.lags)
        likelihoods = choice_likelihoods(_signed(design, trials), self.weights)
        states = smoothed(likelihoods, self.transitions, trials.starts).states[trials.counted]
        position, state = np.indices(states.shape).reshape(2, -1)
        columns = {
            POSITION: np.flatnonzero(trials.counted)[position],
            "state": state + 1,
            "probability": states.clip(0, 1).ravel(),
        }
        return {"states": columns}


def _count(states: int, weights: int) -> int:
    return states * (weights + states - 1)


def _signed(design: Floats, trials: ChoiceTrials) -> Floats:
    """Each row times its choice, as ±1. A row of 0 makes an uncounted choice favour no state."""
    return design * np.where(trials.counted, 2.0 * trials.choice - 1, 0)[:, None]


def _bear_on_fit(trials: ChoiceTrials) -> Flags:
    """The trials up to each session's last counted one. Later ones would only cost time."""
    positions = np.arange(len(trials))
    counted = np.where(trials.counted, positions, -1)
    last = np.maximum.reduceat(counted, np.flatnonzero(trials.starts))
    return np.asarray(positions <= last[trials.starts.cumsum() - 1])
