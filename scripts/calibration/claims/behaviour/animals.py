"""Simulated animals: in a maze under the rig's referee, or as bare series of outcomes."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from trialflow.analysis.arrays import Floats
from trialflow.analysis.maze.visits import Visits
from trialflow.operations.behaviour.run.chance import ScoredSession, period_of
from trialflow.operations.behaviour.run.histories import Rule, Session
from trialflow.operations.behaviour.run.periods import LearningRows, Row, RulePeriod
from trialflow.operations.behaviour.run.rescoring import ControlCache
from trialflow.operations.behaviour.spec.layout import LayoutEvidence
from trialflow.operations.behaviour.spec.section import SeriesChance
from trialflow.rig.referee import Referee
from trialflow.sequence import TICK
from trialflow.specs.maze.protocols import Protocol

_RULEBOOK = ControlCache([])

Subject = Callable[[np.random.Generator], Sequence[RulePeriod]]
"""Makes one animal's rule blocks."""


@dataclass(frozen=True)
class Walker:
    """It chooses evenly among the open arms, and its visits are analysed as a file's are."""

    protocol: Protocol
    sessions: int
    visits: int
    has_doors: bool = True
    repeats: bool = False
    """Whether it may go back to the last arm."""
    pace_s: float = 6.0

    def _session(self, rng: np.random.Generator) -> list[int]:
        control, arms = _RULEBOOK.control(self.protocol), [0]
        with closing(Referee(self.protocol, control)) as referee:
            for number, draw in enumerate(rng.random(self.visits).tolist(), 1):
                time = number * self.pace_s
                while referee.stage.waiting or referee.tick_at <= time:
                    referee.judge(TICK, min(time, referee.tick_at))
                doors = referee.open if self.has_doors else range(1, control.total_arms + 1)
                offered = [arm for arm in doors if self.repeats or arm != arms[-1]]
                arms.append(offered[int(draw * len(offered))])
                referee.judge(arms[-1], time)
                if referee.ending:
                    break
        return arms[1:]

    def __call__(self, rng: np.random.Generator) -> list[RulePeriod]:
        walks, survey = (
            [self._session(rng) for _ in range(self.sessions)],
            LayoutEvidence("task", None),
        )
        for arms in walks:
            survey.add("walker", self.protocol, _RULEBOOK.control(self.protocol), arms)
            survey.add_repeats(arms)
        rule = Rule("task", self.protocol, layout=survey.layout())
        times = [self.pace_s * number for number in range(1, self.visits + 1)]
        sessions = [
            ScoredSession.of(Session(number, rule, arms, [], times[: len(arms)]), _RULEBOOK)
            for number, arms in enumerate(walks)
        ]
        return [period_of(sessions, _RULEBOOK, SeriesChance())]


def performing(
    rng: np.random.Generator, rates: Floats, chance: float, session: int = 50, is_w: bool = False
) -> RulePeriod:
    """A block whose choices succeed at these rates. On the W track, the trips take turns."""
    trial, success = np.arange(len(rates)), rng.random(len(rates)) < rates
    doors, chances = np.ones((len(rates), 3), bool), np.full(len(rates), chance)
    return RulePeriod(
        Visits(
            trial // session, 2 - trial % 2, success, success, trial < 0, chances, doors, 2 * is_w
        ),
        None,
    )


def performer(rates: Floats, chance: float, blocks: int = 1, is_w: bool = False) -> Subject:
    return lambda rng: [performing(rng, rates, chance, is_w=is_w) for _ in range(blocks)]


def rising(trials: int, chance: float, middle: float, top: float = 0.9) -> Floats:
    """A learning curve that is half way from chance to its top at trial `middle`."""
    progress = 1 / (1 + np.exp(-(np.arange(trials) - middle) / (middle / 4)))
    return np.asarray(chance + (top - chance) * progress)


def learning_rows(blocks: Sequence[RulePeriod]) -> list[Row]:
    """One subject's rows of the table `learning`."""
    rows = LearningRows()
    for block in blocks:
        rows.add(block, {})
    return rows.rows()
