"""Counts of the visits under one rule: errors by trip, transitions, perseveration and runs.

No pair of visits and no run spans two sessions.
"""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import special

from trialflow.analysis.arrays import Flags, Floats, Ints
from trialflow.analysis.cohorts.evidence import at_usual_chance
from trialflow.analysis.maze.visits import Visits
from trialflow.analysis.statistics import share


def transitions(visits: Visits) -> Ints:
    """How often each arm followed each other, as [from, to], with arms counted from 0."""
    counts = np.zeros((visits.open.shape[1] + 1,) * 2, np.int64)
    np.add.at(counts, (visits.previous, visits.arm), 1)
    return counts[1:, 1:]


def entropy(counts: Ints) -> float:
    """The entropy of the next arm given the last, in bits, from the counts of `transitions`."""
    given = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    return share(-special.xlogy(counts, given).sum() / math.log(2) + 0.0, counts.sum())


def repetitions(visits: Visits, outer: Collection[int]) -> dict[str, Any]:
    """The counts and shares of re-entries and returns, and the crossings between outer arms.

    A re-entry repeats the last arm, and a return goes back to the arm before it.
    """
    arm, previous, before = visits.arm, visits.previous, visits.earlier(2)
    reentries = int((arm == previous).sum())
    returns = int(((arm == before) & (arm != previous)).sum())
    crossings = np.isin(arm, [*outer]) & np.isin(previous, [*outer]) & (arm != previous)
    return {
        "crossings": int(crossings.sum()) if outer else None,
        "reentries": reentries,
        "reentry_share": share(reentries, (previous > 0).sum()),
        "returns": returns,
        "return_share": share(returns, (before > 0).sum()),
    }


def runs(outcomes: Flags, session: Ints) -> tuple[Ints, Ints, Flags]:
    """Where each run of like outcomes starts, its length, and its outcome."""
    begins = np.ones(len(outcomes), bool)
    begins[1:] = (outcomes[1:] != outcomes[:-1]) | (session[1:] != session[:-1])
    starts = np.flatnonzero(begins)
    return starts, np.diff(starts, append=len(outcomes)), outcomes[starts]


def run_measures(outcomes: Flags, session: Ints, criterion: int) -> dict[str, Any]:
    """The longest run of successes, and the choice at which a run first reached `criterion`."""
    starts, lengths, won = runs(outcomes, session)
    reached = starts[won & (lengths >= criterion)]
    return {
        "longest_run": int(lengths[won].max(initial=0)),
        "criterion_trial": int(reached[0]) + criterion if len(reached) else None,
    }


def runs_test(outcomes: Flags, session: Ints, chance: Floats) -> dict[str, float]:
    """Wald and Wolfowitz's test, with each session's runs, expectation and variance added up.

    It takes only the choices of the commonest chance. Where an error makes the next choice easier,
    as when wrong arms shut, even a walker's other outcomes depend on each other.
    """
    usual = at_usual_chance(chance)
    outcomes, session = outcomes[usual], session[usual]
    index = np.unique(session, return_inverse=True)[1]
    n, successes = np.bincount(index), np.bincount(index, outcomes)
    expected = 1 + 2 * successes * (n - successes) / n
    variance = ((expected - 1) * (expected - 2) / np.maximum(1, n - 1)).sum()
    excess, spread = len(runs(outcomes, session)[0]) - expected.sum(), math.sqrt(max(0, variance))
    corrected = share(max(0, abs(excess) - 0.5), spread)  # for continuity
    return {"runs_z": share(excess, spread), "runs_p_value": 2 * float(special.ndtr(-corrected))}
