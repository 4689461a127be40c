"""The likelihood of choices by a softmax on values that are learnt by the delta rule.

Each value is a multiple of the one before it, plus a share of the reward. So all of them solve one
bidiagonal system, which LAPACK does in linear time with nothing to compile.
"""

import numpy as np
from scipy.linalg import lapack

from trialflow.analysis.arrays import Floats, Ints
from trialflow.analysis.choices.trials import ChoiceTrials

ALPHA, FORGETTING, RATE, BETA, PERSEVERATION, WEIGHTS = range(6)
"""The places of the parameters in `theta`. The weights [option after the first, term] come last.

`RATE` is that at which the trace of earlier choices, on which perseveration acts, is renewed.
"""


class _Running:
    """[option, trial]: numbers of which each is the one before it times `kept`, plus `added`."""

    def __init__(self, kept: Floats, added: Floats) -> None:
        self._bands = np.zeros((2, kept.size), order="F")
        self._bands[1, :-1] = -kept.ravel()[1:]
        self.now = self.forward(added)

    def forward(self, added: Floats) -> Floats:
        """What they would be if these were added."""
        return self._solved(added, "N")

    def backward(self, effects: Floats) -> Floats:
        """The effect of each addition through all later trials, from that of each number alone."""
        return self._solved(effects, "T")

    def _solved(self, given: Floats, trans: str) -> Floats:
        column = given.reshape(-1, 1)
        solution, _ = lapack.dtbtrs(self._bands, column, uplo="L", trans=trans, diag="U")
        return np.asarray(solution).reshape(given.shape)


def log_softmax(logits: Floats) -> Floats:
    """[option, trial]: the logarithms of the probabilities."""
    lowered = logits - logits.max(axis=0)
    return np.asarray(lowered - np.log(np.exp(lowered).sum(axis=0)))


class ValueLikelihood:
    """A subject's trials, arranged as [option, trial] with what each trial inherits from the last.

    `credited` is the option whose value learns from each trial's reward. Where it is -1, or the
    reward is NaN, no value changes. `terms` [term, trial] have a weight for each further option.
    """

    def __init__(self, trials: ChoiceTrials, credited: Ints, rewards: Floats, terms: Floats):
        options, follows = np.arange(len(trials.options))[:, None], ~trials.starts
        credited, rewards = np.roll(credited, 1), np.roll(rewards, 1)
        teaches = follows & (credited >= 0) & ~np.isnan(rewards)
        self._carries = np.tile(follows.astype(float), (len(options), 1))
        self._learns = (teaches & (credited == options)).astype(float)
        self._fades = (teaches & (credited != options)).astype(float)
        self._paid = self._learns * np.nan_to_num(rewards)
        self._repeats = (follows & (np.roll(trials.choice, 1) == options)).astype(float)
        self._terms = terms
        self.counted, self.session = trials.counted, trials.session
        self.chosen = (trials.counted & (trials.choice == options)).astype(float)

    def _state(self, theta: Floats) -> tuple[_Running, _Running, Floats]:
        """The values, the traces of earlier choices, and the logarithms of the probabilities."""
        lost = theta[ALPHA] * self._learns + theta[FORGETTING] * self._fades
        values = _Running(self._carries - lost, theta[ALPHA] * self._paid)
        traces = _Running(self._carries * (1 - theta[RATE]), theta[RATE] * self._repeats)
        logits = theta[BETA] * values.now + theta[PERSEVERATION] * traces.now
        logits[1:] += theta[WEIGHTS:].reshape(-1, len(self._terms)) @ self._terms
        return values, traces, log_softmax(logits)

    def _changes(self, values: _Running, traces: _Running) -> tuple[Floats, Floats, Floats]:
        """How each single update changes with each of the three rates."""
        before = np.roll(values.now, 1)
        by_rate = self._repeats - self._carries * np.roll(traces.now, 1)
        return self._paid - self._learns * before, -self._fades * before, by_rate

    def probabilities(self, theta: Floats) -> Floats:
        """[option, trial]."""
        return np.exp(self._state(theta)[-1])

    def with_gradient(self, theta: Floats) -> tuple[float, Floats]:
        """The log likelihood of the counted trials, and its gradient."""
        values, traces, logs = self._state(theta)
        surprise = self.chosen - np.exp(logs) * self.counted
        by_value = theta[BETA] * values.backward(surprise)
        by_trace = theta[PERSEVERATION] * traces.backward(surprise)
        rates = map(np.vdot, (by_value, by_value, by_trace), self._changes(values, traces))
        gains = np.vdot(surprise, values.now), np.vdot(surprise, traces.now)
        weights = (surprise[1:] @ self._terms.T).ravel()
        return float(np.vdot(self.chosen, logs)), np.array([*rates, *gains, *weights])

    def slopes(self, theta: Floats) -> Floats:
        """[parameter, option, counted trial]: the derivatives of the logits."""
        values, traces, _ = self._state(theta)
        *of_values, of_traces = self._changes(values, traces)
        rates = [theta[BETA] * values.forward(change) for change in of_values]
        rates.append(theta[PERSEVERATION] * traces.forward(of_traces))
        further = np.eye(len(self.chosen))[1:, :, None]
        weights = [option * term for option in further for term in self._terms]
        return np.stack([*rates, values.now, traces.now, *weights])[..., self.counted]
