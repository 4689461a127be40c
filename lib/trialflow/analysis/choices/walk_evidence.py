"""Choose how fast each weight of a logistic regression drifts, by the Laplace evidence."""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from trialflow.analysis.arrays import Floats
from trialflow.analysis.choices.model import CannotFit
from trialflow.analysis.choices.walk_smoother import Smoother

LEAST_SIGMA, FIRST_SIGMA, MOST_SIGMA = 2.0**-20, 2.0**-6, 2.0**3
"""The SD of a step of a standardised weight: its floor, the search's start, and its limit."""
NEWTON_STEPS, HALVINGS, SEARCH_STEPS = 100, 30, 200
SETTLED = 1e-5
"""The largest change in a trial's log odds at which Newton's method ends."""
FLAT, CONVERGED = 2e-3, 0.05
"""Slopes of the log evidence in a log variance: where the search ends, and the most to report."""
UNLIKELY = 4.0
"""A sigma whose log evidence is this far below the best ends the average over sigmas."""
_NOT_CONVERGED = "its fit did not converge; give it fewer `regressors`"


class Walks(NamedTuple):
    """A fit, with standardised regressors."""

    sigmas: Floats
    log_evidence: float
    weights: Floats
    """[trial, weight]"""
    first_covariance: Floats
    """Of the first trial's weights."""


class Evidence:
    """The log evidence as a function of the steps' variances. It keeps the last mode found."""

    def __init__(self, design: Floats, choices: Floats, gaps: Floats, initial: Floats) -> None:
        """`choices` are 0 or 1. The others are as for `Smoother`."""
        self.smoother, self.choices = Smoother(design, gaps, initial), choices
        self.drives, self.pulls = np.zeros(len(choices)), np.zeros(design.shape)
        self.slight = 30 / (len(choices) * gaps.sum())
        """A step's variance much below this cannot be told from 0."""

    def __call__(self, steps: Floats) -> tuple[float, Floats]:
        """The log evidence, and its gradient."""
        smoother, height = self.smoother, self._find_mode(steps)
        # The mode moves with the variances, and the Hessian's determinant with the mode.
        skew = smoother.curvatures * (1 - 2 * special.expit(self.drives))
        _, shifts = smoother.solve(-skew * smoother.drive_variances() / 2)
        information = smoother.information[:-1].diagonal(axis1=1, axis2=2)
        slopes = smoother.gaps @ ((self.pulls**2 - information) / 2 + shifts * self.pulls)
        return height - smoother.log_determinant() / 2, slopes

    def _height(self, steps: Floats, drives: Floats, pulls: Floats) -> float:
        """The log likelihood, less the prior's penalty."""
        penalty = pulls[0] @ self.smoother.initial @ pulls[0]
        penalty += self.smoother.gaps @ pulls**2 @ steps
        surprise = np.maximum(drives, 0).sum() + np.log1p(np.exp(-abs(drives))).sum()
        return float(self.choices @ drives - surprise - penalty / 2)

    def _find_mode(self, steps: Floats) -> float:
        """By Newton's method, from the last mode. Returns its height."""
        height = -math.inf
        for _ in range(NEWTON_STEPS):
            last = special.expit(self.drives)
            curvatures = last * (1 - last)
            self.smoother.factor(steps, curvatures)
            drives, pulls = self.smoother.solve(curvatures * self.drives + self.choices - last)
            is_settled = abs(drives - self.drives).max() < SETTLED
            for _ in range(HALVINGS):
                reached = self._height(steps, drives, pulls)
                if is_settled or reached >= height - 1e-6:
                    break
                drives, pulls = (drives + self.drives) / 2, (pulls + self.pulls) / 2
            self.drives, self.pulls, height = drives, pulls, reached
            if is_settled:
                return height
        raise CannotFit(_NOT_CONVERGED)


def best_walks(evidence: Evidence) -> Walks:
    """The fit with the most evidence."""
    (trials, size), slight = evidence.pulls.shape, evidence.slight
    # Adding `slight` before taking the logarithm keeps the slope from fading near 0, so that a
    # weight that does not drift reaches the floor.
    least, first, most = np.log(np.square([LEAST_SIGMA, FIRST_SIGMA, MOST_SIGMA]) + slight)
    unit = math.sqrt(trials) / 4  # which keeps the search's first step short

    def variances(point: Floats) -> Floats:
        return np.asarray(LEAST_SIGMA**2 + math.exp(least) * np.expm1(point - least))

    def cost(point: Floats) -> tuple[float, Floats]:
        height, slopes = evidence(variances(point))
        return -height / unit, -slopes * np.exp(point) / unit

    found = optimize.minimize(
        cost,
        np.full(size, first),
        jac=True,
        method="L-BFGS-B",
        bounds=[(least, most)] * size,
        options={"gtol": FLAT / unit, "ftol": 0, "maxiter": SEARCH_STEPS},
    )
    if (found.x >= most).any():
        raise CannotFit(
            "its weights change too fast to be followed, as when almost no choice is an error; "
            "it needs harder trials, or try `glm_hmm`"
        )
    uphill = np.maximum(found.x - unit * np.asarray(found.jac), least) - found.x
    if not abs(uphill).max() < CONVERGED:
        raise CannotFit(_NOT_CONVERGED)
    steps = variances(found.x)
    height, _ = evidence(steps)
    weights = evidence.smoother.weights(evidence.pulls)
    return Walks(np.sqrt(steps), height, weights, evidence.smoother.first_covariance())


def weight_errors(evidence: Evidence, best: Walks, weight: int) -> Floats:
    """In each trial, the root mean square distance of a weight from its fit, in the posterior.

    It is averaged over the weight's own sigma, which has a flat prior. At the best sigma alone, a
    slow drift is often taken for none, and its band would be far too narrow.
    """
    smoother, sigmas, knee = evidence.smoother, best.sigmas.copy(), math.sqrt(evidence.slight)
    # The grid is even in the sigma below the knee, and in its logarithm above. Its spacing is
    # about a standard error, which shrinks as the walk makes more turns that can be seen.
    middle = math.asinh(sigmas[weight] / knee)
    spacing = 0.5 / math.sqrt(1 + math.sinh(middle) / 4)
    squares, total = np.zeros(len(best.weights)), 0.0
    for step, stop in ((spacing, math.asinh(MOST_SIGMA / knee)), (-spacing, 0)):
        for place in np.arange(middle + step / 2, stop, step):
            sigmas[weight] = knee * math.sinh(place)
            fall = best.log_evidence - evidence(sigmas**2)[0]
            shift = (smoother.weights(evidence.pulls) - best.weights)[:, weight]
            mass = math.cosh(place) * math.exp(-max(fall, -UNLIKELY))
            squares += mass * (smoother.weight_variances(weight) + shift**2)
            total += mass
            if fall > UNLIKELY:
                break
    return np.sqrt(squares / total)
