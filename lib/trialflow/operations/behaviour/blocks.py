"""The analyses of one rule block: consecutive sessions of one subject under one rule."""

import functools
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trialflow.analysis.maze import measures, strategies
from trialflow.analysis.maze.learning import learning_curve
from trialflow.analysis.maze.simulation import Runs, Session, simulate
from trialflow.analysis.maze.strategies import Fit
from trialflow.analysis.maze.visits import Floats, Visits, trips
from trialflow.analysis.statistics import share, tail_p
from trialflow.operations.behaviour.columns import CERTAIN
from trialflow.specs.maze.automaton import ALL, SERIES, Automaton

NULL_RUNS, AGENT_RUNS, RUNS_AT_ONCE = 999, 100, 111
CURVE_POINTS, LEAST_WINDOW = 60, 5
MOST = 0.9
"""Of the runs, which a window needs. Those that got further in a series are not typical."""

Row = dict[str, Any]


@functools.lru_cache(maxsize=512)
def _expected(automaton: Automaton, power: int) -> Floats:
    return automaton.walker(1 << power)


def expected(session: Session) -> Floats:
    """[series, (successes, choices)], for a walker."""
    return np.asarray(_expected(session.automaton, session.visits.bit_length())[session.visits])


@dataclass(frozen=True)
class Block:
    visits: Visits
    sessions: Sequence[Session] | None
    """As a simulated agent would meet them; None if the control has no table."""
    odds: Floats
    """At each visit, the share of the arms on offer that were due."""

    def chance(self, series: str = ALL) -> float:
        """A walker's exact score in these sessions or, without a table, along the same path."""
        if self.sessions is None:
            own = self.visits.series[series]
            return share(self.odds[own].sum(), own.sum())
        return share(*sum(expected(each)[SERIES.index(series)] for each in self.sessions))  # type: ignore[misc]

    def level(self, series: str) -> float:
        """Where a learning curve starts: the walker's long-run score, if there is one."""
        if self.sessions is None or self.sessions[0].automaton.is_staged:
            return self.chance(series)
        return float(self.sessions[0].automaton.long_run[SERIES.index(series)])

    def scores(self, generator: np.random.Generator) -> Row:
        row: Row = {"chance": self.chance()}
        for name, own in self.visits.series.items():
            correct, total = int(self.visits.success[own].sum()), int(own.sum())
            if name == ALL:
                row |= {"successes": correct, "choices": total, "score": share(correct, total)}
            else:
                row |= {f"{name}_correct": correct, f"{name}_choices": total}
                row[f"{name}_error_rate"] = share(total - correct, total)
        if self.sessions is None or not row["choices"]:
            return row
        agent, null = strategies.walker(self.visits.open.shape[1]), []
        for _ in range(NULL_RUNS // RUNS_AT_ONCE):
            outcomes = simulate(agent, self.sessions, RUNS_AT_ONCE, generator).outcome
            null += [*(outcomes == 1).sum(axis=1) / np.maximum(1, (outcomes >= 0).sum(axis=1))]
        lower, upper = np.quantile(null, [0.025, 0.975])
        p_value = tail_p(row["score"], null)
        return row | {"null_lower": lower, "null_upper": upper, "p_value": p_value}

    def learning(self) -> Iterator[tuple[Row, pd.DataFrame | None]]:
        """Each series' row and curve. There is no curve where chance is 0 or 1."""
        for name, own in self.visits.series.items():
            outcomes, chance = self.visits.success[own], self.level(name)
            row: Row = {
                "series": name,
                "trials": len(outcomes),
                "correct": outcomes.sum(),
                "chance": chance,
            }
            if not (len(outcomes) and 1 - CERTAIN < chance < CERTAIN):
                yield row, None
                continue
            curve = learning_curve(outcomes, chance)
            points = {"series": name, "trial": np.arange(len(outcomes)) + 1, "success": outcomes}
            points |= {"session": self.visits.session[own]}
            points |= {key: getattr(curve, key) for key in ("estimate", "lower", "upper")}
            fields = {
                key: getattr(curve, key) for key in ("learning_trial", "variance", "converged")
            }
            yield row | fields | {"final_estimate": curve.estimate[-1]}, pd.DataFrame(points)

    def transitions(self) -> pd.DataFrame:
        counts = measures.transitions(self.visits)
        origins, ends = np.indices(counts.shape).reshape(2, -1) + 1
        totals = pd.Series(counts.sum(axis=1).repeat(len(counts)))
        table = pd.DataFrame({"from_arm": origins, "to_arm": ends, "count": counts.ravel()})
        return table.assign(probability=table["count"] / totals.where(totals > 0))

    def runs(self) -> pd.DataFrame:
        own = self.visits.series[ALL]
        _, lengths, won = measures.runs(self.visits.success[own], self.visits.session[own])
        lengths, counts = np.unique(lengths[won], return_counts=True)
        return pd.DataFrame({"length": lengths, "count": counts})

    def agent_curves(self, fit: Fit, generator: np.random.Generator) -> Iterator[pd.DataFrame]:
        if self.sessions is not None:
            runs = simulate(fit.agent, self.sessions, AGENT_RUNS, generator)
            for name, own in trips(runs.previous, self.visits.home).items():
                if length := int(self.visits.series[name].sum()):
                    yield _windows(runs, own, length).assign(series=name)


def _windows(runs: Runs, within: Any, length: int) -> pd.DataFrame:
    """The mean score of the runs in windows of a series, and the range of nine runs in ten."""
    width = max(LEAST_WINDOW, -(-length // CURVE_POINTS))
    chosen = within & (runs.outcome >= 0)
    trial, count = chosen.cumsum(axis=1) - 1, -(-length // width)
    chosen &= trial < length
    cells = (np.arange(len(trial))[:, None] * count + trial // width)[chosen]
    totals, wins = (
        np.bincount(cells, weights, len(trial) * count).reshape(-1, count)
        for weights in (None, runs.outcome[chosen])
    )
    scores = pd.DataFrame(wins / np.where(totals, totals, np.nan))
    first = np.arange(count) * width
    edges = {"first_trial": first + 1, "last_trial": np.minimum(first + width, length)}
    spread = {"mean": scores.mean(), "lower": scores.quantile(0.05), "upper": scores.quantile(0.95)}
    return pd.DataFrame(edges | spread)[scores.count() >= MOST * len(scores)]


def strategy_rows(fits: dict[Any, Fit]) -> Iterator[Row]:
    """The best is so on left-out sessions or, if there is only one session, by BIC."""

    def merit(name: str) -> float:
        left_out = fits[name].left_out_log_likelihood
        return -fits[name].bic if math.isnan(left_out) else left_out

    for name, fit in fits.items():
        keys = ("n", "n_parameters", "log_likelihood", "bic", "left_out_log_likelihood")
        row = {"strategy": name, "best": name == max(fits, key=merit)}
        row |= {key: getattr(fit, key) for key in keys}
        own = ("alpha", "beta", "gamma") if name.startswith("q_") else ("p_stay", "p_shift")
        bias = (
            json.dumps(fit.agent.bias.round(6).tolist()) if name.startswith(("q_", "arm")) else None
        )
        yield row | {key: getattr(fit.agent, key) for key in own} | {"bias": bias}
