"""The values or bins of a stimulus at which curves are drawn."""

from typing import NamedTuple, Self

import numpy as np

from trialflow.analysis.arrays import Floats

MOST_VALUES = 25
"""A stimulus with more values than this is binned."""
BINS = 9
DIGITS = 6
"""Values that agree to so many digits are one, as in single and double precision."""


def rounded(stimulus: Floats) -> Floats:
    """The stimulus without the traces of its arithmetic, so that 0.1 + 0.2 is 0.3 and −0 is 0."""
    values, place = np.unique(stimulus, return_inverse=True)
    values[abs(values) <= 1e-14 * abs(values).max(initial=0)] = 0
    return np.array([float(f"{value:.{DIGITS}g}") for value in values.tolist()])[place]


class Axis(NamedTuple):
    """A subject's stimulus values, or the means of bins with about equally many of its trials."""

    values: Floats
    edges: Floats
    """Between each value and the next."""
    is_binned: bool

    @classmethod
    def of(cls, stimulus: Floats) -> Self:
        """The axis of these trials' stimuli."""
        values, counts = np.unique(rounded(stimulus), return_counts=True)
        between = (values[:-1] + values[1:]) / 2
        if len(values) <= MOST_VALUES:
            return cls(values, between, False)
        middle_rank = np.cumsum(counts) - counts / 2
        starts = np.flatnonzero(np.diff(middle_rank * BINS // len(stimulus), prepend=-1))
        means = np.add.reduceat(values * counts, starts) / np.add.reduceat(counts, starts)
        return cls(rounded(means), between[starts[1:] - 1], True)

    def place(self, stimulus: Floats) -> Floats:
        """Each trial's place on the axis. Among few values, one that it lacks stays as it is."""
        exact = rounded(stimulus)
        if not self.is_binned and len(np.unique(exact)) <= MOST_VALUES:
            return exact
        return self.values[np.searchsorted(self.edges, exact)]
