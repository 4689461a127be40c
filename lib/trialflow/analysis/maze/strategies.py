"""Strategy models, fitted by maximum likelihood. They are the agents of `nodes.agents`.

Each gives a probability to the same arms as the walker: those on offer. A visit to any other
has no likelihood, but is learnt from.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special

from trialflow.analysis.arrays import Flags, Floats, Ints
from trialflow.analysis.maze.loops import q_likelihood, stride_of
from trialflow.analysis.maze.visits import Visits

FOLDS = 5
CLEAR_MARGIN = 6.0
"""The lead in BIC that Kass and Raftery (1995) call strong evidence."""
SUREST = 0.999
"""The highest probability of win-stay, so that no left-out visit has a likelihood of 0."""

_BOUNDS = ((-9.0, 7.0), (-5.0, math.log(200)), (0.0, 0.99))
"""The bounds of logit α, log β and γ."""
_STARTS = ((-3.0, 1.5, 0.0), (-1.0, 0.5, 0.3), (-4.0, 2.0, 0.8))
_MAX_BIAS = 12.0


@dataclass(frozen=True)
class Agent:
    """A strategy's parameters: win-stay if it has `p_stay`, and otherwise Q-learning.

    The random walker and the arm bias are special cases of Q-learning.
    """

    memory: Any
    """When the rule begins: values [context, arm], or the last choice from each arm."""
    bias: Floats
    alpha: float = 0.0
    beta: float = 0.0
    gamma: float = 0.0
    context: int = 1
    p_stay: float | None = None
    p_shift: float | None = None


@dataclass(frozen=True)
class Fit:
    """A strategy fitted to the visits under one rule, and how well it explains them."""

    agent: Agent
    n_parameters: int
    n: int
    log_likelihood: float
    left_out_log_likelihood: float
    """Summed over folds of whole sessions; NaN if there is only one."""
    memory: Any
    """The agent's memory after the last of these visits."""

    @property
    def bic(self) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self.n_parameters * math.log(max(1, self.n)) - 2 * self.log_likelihood


def _q_likelihood(
    theta: Floats, context: int, q: Floats, trail: Ints, fed: Flags, offered: Flags, counts: Flags
) -> tuple[float, Floats]:
    """The log-likelihood of `loops.q_likelihood`, and its gradient. `q` is updated in place."""
    slopes, weights, gradient = np.zeros((2, *q.shape)), np.zeros(q.shape[1]), np.zeros(len(theta))
    stride = stride_of(context, q.shape[1])
    total = q_likelihood(theta, stride, q, trail, fed, offered, counts, slopes, weights, gradient)
    return total, gradient


def fitted_visits(visits: Visits) -> Flags:
    """Which visits a fit counts: those with a choice of arms, to an arm that was on offer."""
    on_offer = visits.offered[np.arange(len(visits.arm)), visits.arm - 1]
    return np.asarray(on_offer & (visits.offered.sum(axis=1) > 1))


def _left_out(visits: Visits, fit_and_score: Callable[[Flags, Flags], float]) -> float:
    """The cross-validated log-likelihood, or NaN with fewer than two sessions.

    Sessions are dealt to the folds in turn. An agent still learns from those left out.
    """
    counts = fitted_visits(visits)
    sessions = np.unique(visits.session[counts])
    if len(sessions) < 2:
        return math.nan
    fold = np.searchsorted(sessions, visits.session) % FOLDS
    folds = range(min(FOLDS, len(sessions)))
    return sum(fit_and_score(counts & (fold != k), counts & (fold == k)) for k in folds)


def walker(arms: int) -> Agent:
    """The agent that chooses evenly among the arms on offer."""
    return Agent(np.zeros((arms + 1, arms)), np.zeros(arms))


def _walker(visits: Visits) -> Fit:
    counts = fitted_visits(visits)
    total = -float(np.log(visits.offered[counts].sum(axis=1)).sum())
    agent = walker(visits.open.shape[1])
    left_out = _left_out(visits, lambda fit, test: -np.log(visits.offered[test].sum(axis=1)).sum())
    return Fit(agent, 0, int(counts.sum()), total, left_out, None)


def _q_learning(visits: Visits, context: int, memory: Floats | None, learns: bool = True) -> Fit:
    arms, counts = visits.open.shape[1], fitted_visits(visits)
    start = np.zeros(((arms + 1) ** context, arms)) if memory is None else memory
    trail = np.stack([visits.earlier(2), visits.previous, visits.arm], axis=1)

    def natural(x: Floats) -> Floats:
        theta = x.copy()
        theta[0], theta[1] = (special.expit(x[0]), math.exp(x[1])) if learns else (0, 0)
        return theta

    def loss(x: Floats, chosen: Flags, q: Floats | None = None) -> tuple[float, Floats]:
        theta, q = natural(x), start.copy() if q is None else q
        total, slope = _q_likelihood(theta, context, q, trail, visits.fed, visits.offered, chosen)
        slope[:2] *= theta[0] * (1 - theta[0]), theta[1]
        return -total, -slope

    def best(chosen: Flags, starts: list[Floats]) -> Floats:
        bounds = [*_BOUNDS, *[(-_MAX_BIAS, _MAX_BIAS)] * arms]
        found = (
            optimize.minimize(loss, x, (chosen,), "L-BFGS-B", jac=True, bounds=bounds)
            for x in starts
        )
        return np.asarray(min(found, key=lambda result: result.fun).x)

    firsts = [np.r_[first, np.zeros(arms)] for first in (_STARTS if learns else _STARTS[:1])]
    x, learnt = best(counts, firsts), start.copy()
    left_out = _left_out(visits, lambda fit, test: -loss(best(fit, [x]), test)[0])
    used = visits.offered[counts].any(axis=0)
    alpha, beta, gamma = natural(x)[:3].tolist()
    bias = np.where(used, x[3:] - x[3:][used].mean(), 0)
    agent = Agent(start, bias, alpha, beta, gamma, context)
    n_parameters = (3 if learns else 0) + int(used.sum()) - 1
    return Fit(
        agent, n_parameters, int(counts.sum()), -loss(x, counts, learnt)[0], left_out, learnt
    )


def _win_stay(visits: Visits, memory: Ints | None) -> Fit:
    arms, counts = visits.open.shape[1], fitted_visits(visits)
    start = np.zeros(arms + 1, np.int64) if memory is None else memory
    learnt, recalled = start.tolist(), []
    for last, signed in zip(
        visits.previous.tolist(),
        np.where(visits.fed, visits.arm, -visits.arm).tolist(),
        strict=True,
    ):
        recalled.append(learnt[last])
        learnt[last] = signed
    last, options = np.array(recalled), visits.offered.sum(axis=1)
    applies = (last != 0) & visits.offered[np.arange(len(last)), abs(last) - 1]
    again = visits.arm == abs(last)

    def rates(chosen: Flags) -> list[float]:
        """The rates of repeating a choice that was fed, and one that was not."""
        cases = (chosen & applies & side for side in (last > 0, last < 0))
        return [
            float(np.clip(again[c].mean(), 1 - SUREST, SUREST)) if c.any() else 0.5 for c in cases
        ]

    def likelihood(fit: Flags, test: Flags) -> float:
        p = np.where(last > 0, *rates(fit))
        informed = np.where(again, p, (1 - p) / np.maximum(1, options - 1))
        return float(np.log(np.where(applies, informed, 1 / np.maximum(1, options))[test]).sum())

    won, lost = rates(counts)
    agent = Agent(start, np.zeros(arms), p_stay=won, p_shift=1 - lost)
    totals = likelihood(counts, counts), _left_out(visits, likelihood)
    return Fit(agent, 2, int(counts.sum()), *totals, np.array(learnt))


def clear_winner(fits: Mapping[str, Fit], visits: Visits) -> str | None:
    """The strategy that clearly beats all the others and the walker, if there is one.

    It has the lowest BIC by a margin, and predicts left-out sessions better than any simpler one.
    """
    name = min(fits, key=lambda name: fits[name].bic)
    best, rivals = fits[name], [_walker(visits), *(fits[each] for each in fits if each != name)]
    simpler = (each for each in rivals if each.n_parameters < best.n_parameters)
    if any(each.left_out_log_likelihood >= best.left_out_log_likelihood for each in simpler):
        return None
    return name if all(each.bic - best.bic >= CLEAR_MARGIN for each in rivals) else None


def fit(strategy: str, visits: Visits, memory: Any = None) -> Fit:
    """Fit the strategy of this name to the visits under one rule.

    `memory` is what the same strategy had learnt by the end of the rule before.
    """
    if strategy == "random_walker":
        return _walker(visits)
    if strategy == "win_stay":
        return _win_stay(visits, memory)
    if strategy == "arm_bias":
        return _q_learning(visits, 1, None, learns=False)
    return _q_learning(visits, int(strategy[-1]), memory)
