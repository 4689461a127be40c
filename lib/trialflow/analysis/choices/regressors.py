"""The regressors from which several models predict the choice of the last of two options."""

import numpy as np

from trialflow.analysis.arrays import Floats
from trialflow.analysis.choices.trials import ChoiceTrials

BIAS, PREVIOUS_CHOICE, WIN_STAY = "bias", "previous_choice", "win_stay"


def regressors(trials: ChoiceTrials, lags: int = 1) -> dict[str, Floats]:
    """Each stimulus, the history of so many trials, and a constant; by name.

    A choice and its success are each ±1. History is 0 where the session had not begun.
    """
    side, success = 2.0 * trials.choice - 1, trials.success
    columns = dict(trials.stimuli)
    for lag in range(1, lags + 1):
        ending = f"_{lag}" if lag > 1 else ""
        columns[PREVIOUS_CHOICE + ending] = trials.earlier(side, lag)
        if success is not None:
            columns[WIN_STAY + ending] = trials.earlier(
                np.nan_to_num(side * (2 * success - 1)), lag
            )
    return columns | {BIAS: np.ones(len(trials))}
