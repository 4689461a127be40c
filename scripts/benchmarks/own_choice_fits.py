"""Fit a model of choices twice to the trials in a file, and print the times and the likelihood."""

import json
import sys
import time

import numpy as np

from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.specs.catalogue import DEFAULT_REGISTRY


def fit(key: str, trials: ChoiceTrials) -> float:
    """With the default options, and with the table of states or of weights and their bands."""
    entry = DEFAULT_REGISTRY.choice_model(key)
    fitted = entry.load().fit(trials, entry.options(), np.random.default_rng(0))
    fitted.tables(trials)
    return float(fitted.log_likelihood(trials))


if __name__ == "__main__":
    key, given = sys.argv[1], np.load(sys.argv[2])
    trials = ChoiceTrials(
        options=("left", "right"),
        choice=given["choice"],
        session=given["session"],
        counted=np.ones(len(given["choice"]), bool),
        stimuli={"contrast": given["inputs"][:, 0]},
        reward=given["reward"],
    )
    height, whole = fit(key, trials), time.process_time()
    fit(key, trials)
    print(json.dumps([height, time.process_time() - whole, whole]))
