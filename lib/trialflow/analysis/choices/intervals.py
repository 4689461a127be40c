"""Intervals that allow for a subject's changes from one session to the next.

The trials of a session share that day's bias, so they say less than as many independent ones would.
An interval is therefore never shorter than the spread between sessions implies.
"""

import math

import numpy as np
from scipy import special

from trialflow.analysis.arrays import Floats, Ints
from trialflow.analysis.statistics import wilson_ends

Z = float(special.ndtri(0.975))
FEWEST_SESSIONS = 5
"""Fewer do not show how sessions differ. An interval is then for those sessions alone."""
LARGEST_SHARE = 0.8
"""Nor do they if one has more of the trials than this, as beside a few that were broken off."""


def widening(slopes: Floats, residuals: Floats, session: Ints) -> Floats:
    """For each parameter of a fit, by what factor to lengthen the interval for independent trials.

    `slopes` [trial, parameter] are the derivatives of each choice's probability, and `residuals`
    the choice less that probability, both divided by the choice's standard deviation. The factor
    comes from the jackknife over sessions (MacKinnon, Nielsen and Webb, 2023), with one scoring
    step for each refit and Student's quantile. It is at least 1.
    """
    order = np.argsort(session, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(session[order])) + 1)
    sizes = np.array([len(part) for part in parts], float)
    if len(parts) < FEWEST_SESSIONS or sizes.max() > LARGEST_SHARE * sizes.sum():
        return np.ones(slopes.shape[1])
    slopes = slopes / np.maximum(np.linalg.norm(slopes, axis=0), np.finfo(float).tiny)
    total, steps = slopes.T @ slopes, []
    for part in parts:
        own = slopes[part]
        steps.append(np.linalg.lstsq(total - own.T @ own, own.T @ residuals[part])[0])
    between = np.square(steps).sum(axis=0) * (len(parts) - 1) / len(parts)
    within = np.diag(np.linalg.pinv(total, hermitian=True))
    as_many_equal = max(sizes.sum() ** 2 / (sizes @ sizes), FEWEST_SESSIONS)
    ratio = np.divide(between, within, out=np.zeros(len(within)), where=within > 0)
    return np.asarray(np.maximum(1, np.sqrt(ratio) * special.stdtrit(as_many_equal - 1, 0.975) / Z))


def share_with_ends(outcomes: Floats, session: Ints) -> tuple[float, float, float]:
    """The share of 1s among the outcomes that are not NaN, and Wilson's 95% interval, widened."""
    known = ~np.isnan(outcomes)
    if not (n := int(known.sum())):
        return math.nan, math.nan, math.nan
    share, factor = float(outcomes[known].mean()), 1.0
    if spread := math.sqrt(share * (1 - share)):
        residuals = (outcomes[known] - share) / spread
        factor = float(widening(np.ones((n, 1)), residuals, session[known])[0])
    return share, *wilson_ends(share, n / factor**2)
