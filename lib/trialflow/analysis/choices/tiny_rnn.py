"""A recurrent network of a few units, fitted to a subject's choices (Ji-An et al., 2025)."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from trialflow.analysis.arrays import Flags, Floats
from trialflow.analysis.choices import gru
from trialflow.analysis.choices.comparison import folds
from trialflow.analysis.choices.model import CannotFit, ChoiceModel, Parameter, require_trials
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.analysis.choices.units import Units
from trialflow.analysis.choices.values import log_softmax
from trialflow.specs.catalogue.choice_models.learners import TinyRnnOptions

WEIGHT_SD = 2.0
"""Of a normal prior on every weight, which keeps them finite."""
PATIENCE, LEAST_GAIN = 30, 1e-4
"""Training stops after so many steps in which the inner fold gained less than this a trial."""
MAX_STEPS = 2000
SAMPLE = 2000
"""The most rows that a subject has in the table `dynamics`."""


class Weights(NamedTuple):
    """Each is [to, from]. The logits are those of the options after the first."""

    input: Floats
    recurrent: Floats
    output: Floats
    direct: Floats
    """To the logits from the last inputs, which are the trial's own stimuli and a constant."""

    def flat(self) -> Floats:
        """All of them in one row."""
        return np.concatenate([each.ravel() for each in self])

    def like(self, flat: Floats) -> "Weights":
        """Weights of these shapes, from one row."""
        parts = np.split(flat, np.cumsum([each.size for each in self[:-1]]))
        return Weights(*(part.reshape(own.shape) for part, own in zip(parts, self, strict=True)))


class Unrolled:
    """A subject's trials as the network's inputs, with room for its states."""

    def __init__(self, trials: ChoiceTrials, inputs: Floats, size: int) -> None:
        self._inputs, self._starts = inputs, trials.starts
        self._before, self._states = np.empty((2, len(trials), size))
        self._gates = np.empty((len(trials), (gru.GATES + 1) * size))

    def log_probabilities(self, weights: Weights) -> Floats:
        """[option, trial]."""
        drives = self._inputs @ weights.input.T
        gru.forward(
            drives, weights.recurrent, self._starts, self._before, self._gates, self._states
        )
        logits = np.zeros((1 + len(weights.output), len(drives)))
        logits[1:] = weights.output @ self._states.T + weights.direct @ self._direct(weights).T
        return log_softmax(logits)

    def gradient(self, weights: Weights, by_logit: Floats) -> Weights:
        """Of a loss at the last `log_probabilities`, from its gradient in the logits."""
        by_drive = np.empty((len(self._inputs), len(weights.input)))
        by_recurrent, by_state = np.zeros_like(weights.recurrent), by_logit.T @ weights.output
        stored = self._starts, self._before, self._gates
        gru.backward(weights.recurrent, *stored, by_state, by_drive, by_recurrent)
        by_output, by_direct = by_logit @ self._states, by_logit @ self._direct(weights)
        return Weights(by_drive.T @ self._inputs, by_recurrent, by_output, by_direct)

    def _direct(self, weights: Weights) -> Floats:
        return self._inputs[:, -weights.direct.shape[1] :]


class Inputs(NamedTuple):
    """What the network is given, and in which units."""

    units: Units
    mean_reward: float | None
    """In those units; None if it is given no rewards."""
    has_outcome: bool

    @classmethod
    def of(cls, trials: ChoiceTrials) -> Self:
        """All that varies in the counted trials."""
        units = Units.of(trials, [*trials.stimuli])
        rewards = units.rewards(trials)[trials.counted]
        varies = len(np.unique(rewards[~np.isnan(rewards)])) > 1
        has_outcome = trials.outcome is not None and (trials.outcome[trials.counted] >= 0).any()
        return cls(units, float(np.nanmean(rewards)) if varies else None, bool(has_outcome))

    def __call__(self, trials: ChoiceTrials) -> Floats:
        """[trial, input]. Products with the reward are given too, or they would use up a unit."""
        events = [trials.choice]
        if self.has_outcome:
            events.append(np.full(len(trials), -1) if trials.outcome is None else trials.outcome)
        further = range(1, len(trials.options))
        past = [1.0 * (event == option) - (event == 0) for event in events for option in further]
        if self.mean_reward is not None:
            reward = np.nan_to_num(self.units.rewards(trials) - self.mean_reward)
            past += [reward, *(reward * each for each in past)]
        present = [*self.units.stimuli(trials), np.ones(len(trials))]
        return np.column_stack([*map(trials.earlier, past), *present])


@dataclass(frozen=True)
class TinyRnn(ChoiceModel):
    """Of several networks, each stopped early, the one that best predicts the inner fold."""

    inputs: Inputs
    weights: Weights

    @classmethod
    def fit(cls, trials: ChoiceTrials, options: TinyRnnOptions, rng: np.random.Generator) -> Self:
        require_trials(trials, 2 + len(trials.stimuli))
        inputs = Inputs.of(trials)
        given = inputs(trials)
        firsts = [_first(trials, given.shape[1], options.units, rng) for _ in range(options.starts)]
        require_trials(trials, firsts[0].flat().size)
        sequence, inner = Unrolled(trials, given, options.units), folds(trials) == 0
        trained = [_Training(sequence, trials, inner, first).run() for first in firsts]
        loss, weights = min(trained, key=lambda each: each[0])
        if math.isinf(loss):
            raise CannotFit(f"its training had not settled after {MAX_STEPS:,} steps")
        return cls(inputs, weights)

    @property
    def n_parameters(self) -> int:
        return self.weights.flat().size

    def parameters(self) -> Iterable[Parameter]:
        """None, since its weights mean nothing one by one."""
        return ()

    def _log_probabilities(self, trials: ChoiceTrials) -> Floats:
        sequence = Unrolled(trials, self.inputs(trials), self.weights.recurrent.shape[1])
        return sequence.log_probabilities(self.weights)

    def probabilities(self, trials: ChoiceTrials) -> Floats:
        return np.exp(self._log_probabilities(trials)).T

    def tables(self, trials: ChoiceTrials) -> Mapping[str, Mapping[str, ArrayLike]]:
        """How each trial moved the log odds of the last option, with the stimuli at their means."""
        means = {name: np.full(len(trials), mean) for name, mean in self.inputs.units.means.items()}
        logs = self._log_probabilities(replace(trials, stimuli=means))
        logit = logs[-1] - special.logsumexp(logs[:-1], axis=0)
        followed = np.flatnonzero(trials.counted[:-1] & ~trials.starts[1:])
        count = min(SAMPLE, len(followed))
        at = followed[np.arange(count) * len(followed) // max(count, 1)]
        names = np.array([*trials.options, None])
        rewards = trials.correct if trials.reward is None else trials.reward
        columns = {
            "choice": names[trials.choice[at]],
            "reward": np.full(count, np.nan) if rewards is None else rewards[at],
            "outcome": names[np.full(count, -1) if trials.outcome is None else trials.outcome[at]],
            "logit": logit[at],
            "next_logit": logit[at + 1],
        }
        return {"dynamics": columns}


def _first(trials: ChoiceTrials, n_inputs: int, size: int, rng: np.random.Generator) -> Weights:
    """Small random weights, by which the units remember from about 2 trials to 8."""
    gates, logits = gru.GATES * size, len(trials.options) - 1
    shapes = (gates, n_inputs), (gates, size), (logits, size)
    inward, recurrent, output = (rng.normal(0, 0.3, shape) for shape in shapes)
    first = Weights(inward, recurrent, output, np.zeros((logits, len(trials.stimuli) + 1)))
    first.input[:size, -1] = -rng.uniform(0, 2, size)
    return first


class _Training:
    """L-BFGS on the counted trials outside the `inner` fold, which decides when to stop."""

    def __init__(self, sequence: Unrolled, trials: ChoiceTrials, inner: Flags, first: Weights):
        self._sequence, self._first = sequence, first
        self._trains = trials.counted & ~inner
        chosen = trials.choice == np.arange(len(trials.options))[:, None]
        self._targets, self._inner = 1.0 * (chosen & self._trains), (chosen & inner) / inner.sum()
        self._lowest, self._best = math.inf, first
        self._history: list[float] = []

    def _loss(self, flat: Floats) -> tuple[float, Floats]:
        weights, n = self._first.like(flat.copy()), self._trains.sum()
        logs = self._sequence.log_probabilities(weights)
        if (inner_loss := -float(np.vdot(self._inner, logs))) < self._lowest:
            self._lowest, self._best = inner_loss, weights
        by_logit = np.exp(logs[1:]) * self._trains - self._targets[1:]
        gradient = self._sequence.gradient(weights, by_logit).flat() + flat / WEIGHT_SD**2
        loss = flat @ flat / (2 * WEIGHT_SD**2) - np.vdot(self._targets, logs)
        return float(loss / n), gradient / n

    def _after_step(self, intermediate_result: object) -> None:
        self._history.append(self._lowest)
        if (
            len(self._history) > PATIENCE
            and self._history[-1 - PATIENCE] - self._lowest < LEAST_GAIN
        ):
            raise StopIteration

    def run(self) -> tuple[float, Weights]:
        """The inner fold's lowest loss, and its weights. It is infinite if it was still falling."""
        limits: Any = {"maxiter": MAX_STEPS, "maxcor": 30}
        found = optimize.minimize(
            self._loss,
            self._first.flat(),
            method="L-BFGS-B",
            jac=True,
            callback=self._after_step,
            options=limits,
        )
        return math.inf if found.status == 1 else self._lowest, self._best
