"""Find which option usually leads to each outcome, such as a port of the two-step task."""

import numpy as np
from scipy import stats

from trialflow.analysis.arrays import Flags, Ints

LEVEL = 0.001
"""The chance that any outcome is given to an option, if none follows the choice."""


def usual_option(choice: Ints, outcome: Ints, seen: Flags | None = None) -> Ints:
    """For each trial, the option after which its outcome is clearly likeliest; or else -1.

    Outcomes are numbered from 0, with -1 for none. The likeliest option is compared with the next
    by Fisher's exact test, in the trials that may be `seen` or else in all.
    """
    known = outcome >= 0 if seen is None else seen & (outcome >= 0)
    if len(np.unique(choice[known])) < 2:
        return np.full(len(choice), -1)
    counts = np.zeros((choice.max() + 1, outcome.max() + 1), np.int64)
    np.add.at(counts, (choice[known], outcome[known]), 1)
    chosen, each = counts.sum(axis=1), np.arange(counts.shape[1])
    shares = np.where(chosen[:, None] > 0, counts / chosen[:, None].clip(1), -1)
    second, first = shares.argsort(axis=0)[-2:]
    own, other = counts[first, each], counts[second, each]
    p_value = stats.hypergeom.sf(
        own - 1, chosen[first] + chosen[second], own + other, chosen[first]
    )
    usual = np.where(p_value * counts.size < LEVEL, first, -1)
    return np.where(outcome >= 0, usual[outcome], -1)
