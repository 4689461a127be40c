"""Claims about groups of animals: their means, and their differences on each measure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibration.claims.behaviour.animals import learning_rows, performing, rising
from calibration.scenario import Outcome, Scenario
from trialflow.analysis.arrays import Floats
from trialflow.analysis.maze.visits import INBOUND, OUTBOUND
from trialflow.operations.behaviour.tables.choices import Choices
from trialflow.operations.behaviour.tables.groups import by_measure, group_mean
from trialflow.operations.cohorts.comparisons import LearningTrials, contrast, in_common
from trialflow.specs.significance import ALPHA

SESSION = 30
"""Choices."""


@dataclass(frozen=True)
class Group:
    sessions: Sequence[int]
    """How many each animal has done."""
    middle: float = 30
    """The trial by which it is half trained."""
    chance: float = 0.5
    top: float = 0.9
    perseveration: float = 0.5
    """The share of its errors that the old rule would have rewarded, at first. It then fades."""
    excluded: int = 0
    """How many animals have their first session excluded."""
    just_begun: int = 0
    """How many further animals have made only three choices."""

    def rates(self, sessions: int) -> Floats:
        return rising(sessions * SESSION, self.chance, self.middle, self.top)

    def animals(self, rng: np.random.Generator, with_learning: bool) -> list[Choices]:
        own = [self._animal(rng, sessions, with_learning) for sessions in self.sessions]
        own[: self.excluded] = [each.only(each.session > 1) for each in own[: self.excluded]]
        return own + [self._animal(rng, 1, False).only(slice(3)) for _ in range(self.just_begun)]

    def _animal(self, rng: np.random.Generator, sessions: int, with_learning: bool) -> Choices:
        rates = self.rates(sessions) + rng.uniform(-0.08, 0.08)
        block, trial = performing(rng, rates, self.chance, SESSION), np.arange(len(rates))
        visits = block.visits
        learnt = {
            row["series"]: LearningTrials(*(row[key] for key in LearningTrials._fields))
            for row in (learning_rows([block]) if with_learning else ())
            if "learning_trial" in row
        }
        old_rule = rng.random(len(trial)) < self.perseveration * np.exp(-trial / 100)
        trip = np.where(trial % 2, OUTBOUND, INBOUND)
        perseverative = np.where(visits.success, np.nan, old_rule)
        return Choices(
            visits.session + 1, visits.success, visits.chance, trip, perseverative, learnt
        )


def _differ(
    measure: str,
    truth: str,
    first: Group,
    second: Group,
    least_power: float | None = None,
    quick: int = 0,
) -> Scenario:
    """A claim is a p-value below 0.05, which the report's sentence needs beside the interval."""
    is_time = measure.endswith("learning_trial")
    shared = min(*first.sessions, *second.sessions)
    gains = [(group.rates(shared) - group.chance).mean() for group in (first, second)]
    # Only a score's true difference is known here, or any measure's where the groups are alike.
    difference = gains[0] - gains[1] if measure == "score" else None if least_power else 0.0

    def simulate(rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
        for _ in range(studies):
            groups = in_common(first.animals(rng, is_time), second.animals(rng, is_time))
            own, theirs = (by_measure(group)[measure] for group in groups)
            row, covered = contrast(own, theirs, 0), None
            if difference is not None and not is_time:
                covered = row["ci_lower"] <= difference <= row["ci_upper"]
            yield Outcome(row["p_value"] < ALPHA, covered)

    claim = f"Two groups of animals differ in {measure.replace('_', ' ')}"
    return Scenario(claim, truth, simulate, 200 if is_time else 400, quick, least_power)


def _mean(truth: str, animals: int, choices: int, mean: float, alike: float) -> Scenario:
    """The animals' own rates have a beta distribution, which is the narrower the more `alike`."""

    def simulate(rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
        rates = rng.beta(mean * alike, (1 - mean) * alike, (studies, animals))
        for successes in rng.binomial(choices, rates):
            found = group_mean(pd.DataFrame({"score": successes / choices, "choices": choices}))
            yield Outcome(covered=found.lower <= mean <= found.upper)

    return Scenario("A group of animals' mean score", truth, simulate, 500, 50)


_AHEAD, _BEHIND = Group([4] * 5), Group([2] * 5)
_UNFINISHED = "identical groups of 5, with 4 sessions and with 2"

SCENARIOS = [
    _mean("6 animals near 70%", 6, 100, 0.7, 20),
    _mean("6 animals near 98%", 6, 100, 0.98, 50),
    _differ("score", _UNFINISHED, _AHEAD, _BEHIND, quick=40),
    _differ(
        "score",
        "identical groups of 5, whose animals have 2 to 6 sessions",
        Group([6, 6, 6, 5, 2]),
        Group([2, 2, 3, 3, 4]),
    ),
    _differ(
        "score",
        "4 and 6 walkers, under protocols with chance 50% and 20%",
        Group([2] * 4, top=0.5),
        Group([2] * 6, chance=0.2, top=0.2),
    ),
    _differ(
        "score",
        "groups of 5, of which one learns and one does not",
        _AHEAD,
        Group([2] * 5, top=0.5),
        0.8,
    ),
    _differ(
        "score",
        "identical groups of 5, with the first session excluded for 4 animals of one",
        _AHEAD,
        Group([4] * 5, excluded=4),
    ),
    _differ(
        "score",
        "groups of 5, of which one learns and one does not, and an animal that has just begun",
        Group([4] * 5, just_begun=1),
        Group([4] * 5, top=0.5),
        0.8,
    ),
    _differ("inbound_error_rate", _UNFINISHED, _AHEAD, _BEHIND),
    _differ("outbound_error_rate", _UNFINISHED, _AHEAD, _BEHIND),
    _differ(
        "outbound_error_rate",
        "groups of 5, of which one learns and one does not",
        _AHEAD,
        Group([4] * 5, top=0.5),
        0.8,
    ),
    _differ("perseverative_share", _UNFINISHED, _AHEAD, _BEHIND),
    _differ(
        "perseverative_share",
        "groups of 5 that start at 80% and at 30%",
        Group([2] * 5, perseveration=0.8),
        Group([2] * 5, perseveration=0.3),
        0.8,
    ),
    _differ(
        "learning_trial",
        "identical groups of 5, with 4 sessions and with 2",
        Group([4] * 5, 20),
        Group([2] * 5, 20),
    ),
    _differ(
        "learning_trial",
        "groups of 5, half trained by trials 12 and 70",
        Group([3] * 5, 12),
        Group([3] * 5, 70),
        0.8,
    ),
]
