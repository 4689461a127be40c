"""Put regressors on one scale, so that a prior on their weights is the same in any units."""

from collections.abc import Mapping

import numpy as np

from trialflow.analysis.arrays import Floats
from trialflow.analysis.choices.regressors import BIAS, scaled
from trialflow.analysis.choices.trials import ChoiceTrials


def standardiser(columns: Mapping[str, Floats], trials: ChoiceTrials) -> Floats:
    """The matrix by which the regressors get a mean of 0 and an SD of 1 over the counted trials.

    Times the weights of those, it gives the weights in the file's units. The bias stays a column
    of 1. Without a bias no mean can be taken out, and each root mean square becomes 1.
    """
    design, sizes = scaled(columns, trials)
    if BIAS not in columns:
        return np.diag(1 / sizes)
    bias = [*columns].index(BIAS)
    means, spreads = design.mean(axis=0), design.std(axis=0)
    means[bias], spreads[bias] = 0, 1
    matrix = np.diag(1 / (sizes * spreads))
    matrix[bias] -= means / spreads
    return matrix
