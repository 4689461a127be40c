"""Each trial's chance of success: what the subject's habits would earn, with no skill.

One over the number of options will not do. A subject that always goes left is right on 80% of the
trials if left is right that often, and one that repeats itself has long runs of luck in blocks.
Habits are fitted to the very trials that are tested, so their error can only hide skill.
"""

import numpy as np
from scipy import optimize, special

from trialflow.analysis.arrays import Flags, Floats
from trialflow.analysis.choices.trials import ChoiceTrials

WINDOWS = (1, 2, 5, 15, 50)
"""A habit may follow the mean of so many of the session's last trials."""
LONG_WINDOWS = (30, 300)
"""The same, of trials that may be in earlier sessions."""
BIAS_SD, WEIGHT_SD = 10.0, 2.0
"""Of the priors on a habit's logits, which keep them finite."""
_MOST_LOGIT = 15.0


def habit_chance(trials: ChoiceTrials, success: Floats, scored: Flags) -> Floats:
    """The chance of each `scored` trial. `success` is 1 for the right option, 0 or NaN."""
    find = _of_two if len(trials.options) == 2 else _of_many
    ends = special.expit([-_MOST_LOGIT, _MOST_LOGIT])
    return np.asarray(find(trials, success, scored).clip(*ends))


def _earlier_means(trials: ChoiceTrials, values: Floats) -> list[Floats]:
    """Means of [trial, …] `values` before each trial: in each window, and in its session so far."""
    now = np.arange(len(trials))
    start = np.maximum.accumulate(np.where(trials.starts, now, 0))
    totals = np.cumsum(values, axis=0) - values
    spans = [(np.maximum(now - window, start), window) for window in WINDOWS]
    spans += [(np.maximum(now - window, 0), window) for window in LONG_WINDOWS]
    so_far = ((totals - totals[start]).T / (now - start + 2)).T
    return [*((totals - totals[first]) / window for first, window in spans), so_far]


def _of_two(trials: ChoiceTrials, success: Floats, scored: Flags) -> Floats:
    """The probability of choosing the right option, by a regression on earlier trials alone.

    Where there is a stimulus, following the earlier right answers is a habit too. Where there is
    none, that is the task.
    """
    side = 2.0 * trials.choice - 1
    answer = np.nan_to_num(side * (2 * success - 1))
    habits = _earlier_means(trials, side)
    if trials.stimuli:
        habits += _earlier_means(trials, answer)[: len(WINDOWS) - 1]
    design = np.column_stack([np.ones(len(trials)), *habits])[scored]
    spreads = np.r_[BIAS_SD, [WEIGHT_SD] * len(habits)]
    drive = design @ penalised_weights(design, side[scored] > 0, spreads)
    return np.asarray(special.expit(answer[scored] * drive))


def penalised_weights(design: Floats, chosen: Flags, spreads: Floats) -> Floats:
    """The weights of a logistic regression with Gaussian priors, which every data set has."""
    signed = design * np.where(chosen, 1.0, -1.0)[:, None]

    def loss(weights: Floats) -> tuple[float, Floats]:
        margin, pull = signed @ weights, weights / spreads**2
        value = pull @ weights / 2 - special.log_expit(margin).sum()
        return float(value), pull - special.expit(-margin) @ signed

    def curvature(weights: Floats) -> Floats:
        right = special.expit(signed @ weights)
        return np.asarray(signed.T * (right * (1 - right)) @ signed + np.diag(spreads**-2))

    start = np.zeros(len(spreads))
    return optimize.minimize(loss, start, jac=True, hess=curvature, method="trust-exact").x


def _of_many(trials: ChoiceTrials, success: Floats, scored: Flags) -> Floats:
    """The probability that the chosen option is the right one, from earlier trials alone.

    An error does not show which option was right. So it is the task that is modelled: a softmax
    over the options, of a bias for each and of how it has fared lately.
    """
    chosen = np.eye(len(trials.options))[trials.choice]
    fared = [chosen * (success == outcome)[:, None] for outcome in (0, 1)]
    habits = np.stack([mean for own in fared for mean in _earlier_means(trials, own)], -1)[scored]
    is_chosen, won, options = chosen[scored] > 0, success[scored] > 0, len(trials.options)
    is_possible = is_chosen == won[:, None]
    spreads = np.r_[[BIAS_SD] * options, [WEIGHT_SD] * habits.shape[-1]]

    def logs(weights: Floats) -> Floats:
        return np.asarray(special.log_softmax(weights[:options] + habits @ weights[options:], 1))

    def loss(weights: Floats) -> tuple[float, Floats]:
        before, pull = logs(weights), weights / spreads**2
        possible = np.where(is_possible, before, -np.inf)
        seen = np.logaddexp.reduce(possible, axis=1, keepdims=True)
        surprise = np.exp(possible - seen) - np.exp(before)
        slopes = np.r_[surprise.sum(axis=0), np.tensordot(surprise, habits)]
        return pull @ weights / 2 - seen.sum(), pull - slopes

    best = optimize.minimize(loss, np.zeros(len(spreads)), jac=True, method="L-BFGS-B").x
    return np.asarray(np.exp(logs(best)[is_chosen]))
