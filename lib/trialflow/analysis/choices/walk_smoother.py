"""Kalman's filter and smoother for weights that take random walks, seen through one sum a trial.

The log posterior's Hessian is banded, and a pass forward and back solves it in linear time. The
passes work with covariances, and so stay exact as a walk's steps shrink to nothing (Durbin and
Koopman, 2012, chapter 4). A trial's drive is the sum of its regressors times their weights.
"""

import math

import numpy as np

from trialflow.analysis.arrays import Floats
from trialflow.analysis.compiling import compiled


class Smoother:
    """The arrays of the passes over one subject's trials, which each pass fills anew."""

    def __init__(self, design: Floats, gaps: Floats, initial: Floats) -> None:
        """`gaps` are the steps up to each trial, and `initial` is the covariance before them."""
        self.design, self.gaps, self.initial = design, gaps, initial
        trials, size = design.shape
        self.covariances = np.empty((trials, size, size))
        """Of the weights, given the trials before."""
        self.gains = np.empty((trials, size))
        """The covariance of the weights with the drive, given the trials before."""
        self.variances = np.empty(trials)
        """Of the drive, given the trials before."""
        self.precisions = np.empty(trials)
        """Of what a trial says of its drive, given the trials before."""
        self.information = np.zeros((trials + 1, size, size))
        """What a trial and those after it say of its weights."""
        self.curvatures = np.empty(trials)
        self.steps = np.empty(size)

    def factor(self, steps: Floats, curvatures: Floats) -> None:
        """Take the variance of each weight's step, and each log likelihood's curvature."""
        self.steps, self.curvatures = steps, curvatures
        self.covariances[0] = self.initial
        given = self.design, self.gaps, steps, curvatures
        _factor(*given, self.covariances, self.gains, self.variances, self.precisions)

    def solve(self, slopes: Floats) -> tuple[Floats, Floats]:
        """The likeliest drives if each log likelihood is a parabola with this slope at 0.

        It also returns the pulls [trial, weight]: the slope in the weights of all that follows.
        """
        drives, errors = np.empty(len(slopes)), np.empty(len(slopes))
        pulls = np.zeros((len(slopes) + 1, len(self.steps)))
        factors = self.design, self.gains, self.precisions, self.curvatures
        _solve(*factors, slopes, np.zeros(len(self.steps)), errors, drives, pulls)
        return drives, pulls[:-1]

    def log_determinant(self) -> float:
        """Of the posterior's precision over the prior's."""
        return float(np.log1p(self.curvatures * self.variances).sum())

    def drive_variances(self) -> Floats:
        """Given all trials. It also fills `information`."""
        later = np.empty(len(self.design))
        spare = np.empty(len(self.steps))
        _inform(self.design, self.gains, self.precisions, spare, self.information, later)
        kept = 1 - self.precisions * self.variances
        return self.variances * kept - later * kept**2

    def weights(self, pulls: Floats) -> Floats:
        """The weights [trial, weight] that these pulls give."""
        moves = self.gaps[:, None] * self.steps * pulls
        return np.asarray(self.initial @ pulls[0] + moves.cumsum(axis=0))

    def weight_variances(self, weight: int) -> Floats:
        """Of one weight in each trial, given all trials. It needs `information`."""
        own = self.covariances[:, weight]
        explained = np.einsum("ti,tij,tj->t", own, self.information[:-1], own)
        return np.asarray(own[:, weight] - explained)

    def first_covariance(self) -> Floats:
        """Of the first trial's weights, given all trials. It needs `information`."""
        before = self.covariances[0]
        return np.asarray(before - before @ self.information[0] @ before)


@compiled
def _factor(
    design: Floats,
    gaps: Floats,
    steps: Floats,
    curvatures: Floats,
    covariances: Floats,
    gains: Floats,
    variances: Floats,
    precisions: Floats,
) -> None:
    trials, size = design.shape
    for trial in range(trials):
        variance = 0.0
        for row in range(size):
            covariances[trial, row, row] += gaps[trial] * steps[row]
            gain = 0.0
            for column in range(size):
                gain += covariances[trial, row, column] * design[trial, column]
            gains[trial, row] = gain
            variance += gain * design[trial, row]
        precision = curvatures[trial] / (1.0 + curvatures[trial] * variance)
        variances[trial], precisions[trial] = variance, precision
        if trial + 1 < trials:
            for row in range(size):
                for column in range(size):
                    learnt = gains[trial, row] * gains[trial, column] * precision
                    covariances[trial + 1, row, column] = covariances[trial, row, column] - learnt


@compiled
def _solve(
    design: Floats,
    gains: Floats,
    precisions: Floats,
    curvatures: Floats,
    slopes: Floats,
    mean: Floats,
    errors: Floats,
    drives: Floats,
    pulls: Floats,
) -> None:
    trials, size = design.shape
    for trial in range(trials):
        drive, variance = 0.0, 0.0
        for row in range(size):
            drive += design[trial, row] * mean[row]
            variance += design[trial, row] * gains[trial, row]
        error = (slopes[trial] - curvatures[trial] * drive) / (1.0 + curvatures[trial] * variance)
        drives[trial], errors[trial] = drive, error
        for row in range(size):
            mean[row] += gains[trial, row] * error
    for trial in range(trials - 1, -1, -1):
        error = errors[trial]
        for row in range(size):
            error -= precisions[trial] * gains[trial, row] * pulls[trial + 1, row]
        for row in range(size):
            pulls[trial, row] = pulls[trial + 1, row] + design[trial, row] * error
            drives[trial] += gains[trial, row] * pulls[trial, row]


@compiled
def _inform(
    design: Floats,
    gains: Floats,
    precisions: Floats,
    along: Floats,
    information: Floats,
    later: Floats,
) -> None:
    """`later` becomes the information of later trials, along each trial's gain."""
    trials, size = design.shape
    for trial in range(trials - 1, -1, -1):
        total, precision = 0.0, precisions[trial]
        for row in range(size):
            part = 0.0
            for column in range(size):
                part += information[trial + 1, row, column] * gains[trial, column]
            along[row] = part
            total += part * gains[trial, row]
        later[trial], own = total, 1.0 + precision * total
        for row in range(size):
            for column in range(size):
                first, second = design[trial, row], design[trial, column]
                added = own * first * second - (first * along[column] + second * along[row])
                information[trial, row, column] = (
                    information[trial + 1, row, column] + precision * added
                )


@compiled
def predict_drives(
    design: Floats,
    gaps: Floats,
    steps: Floats,
    choices: Floats,
    mean: Floats,
    covariance: Floats,
    gain: Floats,
    drives: Floats,
) -> None:
    """Fill in each trial's log odds from the `choices` before it: 0, 1, or -1 where missing.

    The weights' `mean` and `covariance` are matched to the posterior after each choice. The
    logistic function's mean over a Gaussian is MacKay's (1992) approximation.
    """
    trials, size = design.shape
    for trial in range(trials):
        drive, variance = 0.0, 0.0
        for row in range(size):
            covariance[row, row] += gaps[trial] * steps[row]
            part = 0.0
            for column in range(size):
                part += covariance[row, column] * design[trial, column]
            gain[row] = part
            drive += design[trial, row] * mean[row]
            variance += design[trial, row] * part
        caution = 1.0 / math.sqrt(1.0 + math.pi * variance / 8.0)
        drives[trial] = caution * drive
        if choices[trial] >= 0.0:
            last = 1.0 / (1.0 + math.exp(-caution * drive))
            precision = caution * caution * last * (1.0 - last)
            for row in range(size):
                mean[row] += gain[row] * caution * (choices[trial] - last)
                for column in range(size):
                    covariance[row, column] -= gain[row] * gain[column] * precision
