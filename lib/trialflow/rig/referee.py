"""The task around a control: food, which doors should be open, timers and the score.

It reads no clock and touches no device, so the same inputs always restore the same state.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trialflow.sequence import TICK, SequenceControl, WAlternationSeqControl
from trialflow.sequence.control import CENTRE
from trialflow.sequence.finite import FiniteControl, Stage
from trialflow.specs.maze.protocols import Protocol


class Step(NamedTuple):
    success: bool | None
    reason: str
    guided: bool
    """A success that could not have been a failure."""
    possible: list[int]
    open: list[int]
    """The arms that the task offers next, wherever the animal is."""


@dataclass
class Score:
    visits: list[tuple[int, bool | None]] = field(default_factory=list)
    """Each arm visited, with its success."""
    scored: int = 0
    choices: int = 0
    """Scored visits that were not guided."""
    correct: int = 0
    run: int = 0
    longest_run: int = 0
    food: int = 0

    def add(self, arm: int, step: Step) -> None:
        self.visits.append((arm, step.success))
        self.scored += step.success is not None
        if step.success is not None and not step.guided:
            self.choices += 1
            self.correct += step.success
            self.run = self.run + 1 if step.success else 0
            self.longest_run = max(self.longest_run, self.run)


class Referee:
    def __init__(self, protocol: Protocol, control: SequenceControl) -> None:
        self.protocol, self.control, self.score = protocol, control, Score()
        self.ending: str | None = None
        """Set once the control has declared the session over."""
        self.zone: int | None = None
        self.tick_at = protocol.tick_every or math.inf
        finite = isinstance(control, FiniteControl) and control.follows_its_rule
        self._rule: FiniteControl[Any] | None = control if finite else None  # type: ignore[assignment]
        self._state = self._rule and self._rule.initial()
        self._generator = control.protocol()
        self.possible = _arms(next(self._generator)[2])
        self._penalised: set[int] = set()
        self._last_arm: int | None = None
        self._last_outer: int | None = None
        self._successes = self._circles = 0
        self._time_the_level(0.0)

    @property
    def open(self) -> list[int]:
        wanted: Iterable[int] | None = self._stage.arms
        if wanted is None and self.protocol.open_all_arms:
            wanted = range(1, self.control.total_arms + 1)
        elif wanted is None:
            wanted = [*self.control.sequence, *self.possible]
        return sorted({*wanted} - (self._penalised - {*self.possible}))

    def judge(self, visit: int, time_s: float) -> Step:
        """Take a change of zone, or a tick."""
        before = self._stage
        success, reason = self._ask(visit)
        if self._rule:
            self._state, _ = self._rule.step(self._state, visit)
        self.ending = self.ending or self._stage.ending
        self._set_timer(visit, before, time_s)
        if success:
            self._penalised.clear()
        elif success is False and self.protocol.shut_wrong_arms:
            self._penalised.add(visit)
        step = Step(success, reason, bool(success and before.guided), self.possible, self.open)
        if success is not None:
            self._successes = self._successes + 1 if success else 0
            self._count_circles(visit, success)
        if visit != TICK:
            self.zone = visit
        if visit > CENTRE:
            self.score.add(visit, step)
            self._last_arm = visit if visit <= self.control.total_arms else self._last_arm
        return step

    def earned(self) -> int:
        """The units of food for the success that was just judged."""
        food, control = self.protocol.food, self.control
        at_home = isinstance(control, WAlternationSeqControl) and self.zone == control.home
        if at_home and food.circling_limit and self._circles >= food.circling_limit:
            return 0
        grown = min(food.units + food.step * (self._successes - 1), food.cap)
        units = grown if food.growing else food.units
        return max(0, min(units, food.max_total - self.score.food)) if food.max_total else units

    def close(self) -> None:
        self._generator.close()

    @property
    def _stage(self) -> Stage:
        return self._rule.stage(self._state) if self._rule else Stage()

    def _ask(self, visit: int) -> tuple[bool | None, str]:
        """A user's control may give no reason, and its values may be NumPy's."""
        try:
            success, reason, possible = self._generator.send(visit)
        except StopIteration:
            success, reason, possible, self.ending = None, None, (), "complete"
        self.possible = _arms(possible)
        if visit <= CENTRE or success is None:
            return None, str(reason or {CENTRE: "centre", TICK: "tick"}.get(visit, "idle"))
        failure = "reentry" if visit == self._last_arm else "wrong"
        return bool(success), str(reason or ("correct" if success else failure))

    def _set_timer(self, visit: int, before: Stage, time_s: float) -> None:
        stage, protocol = self._stage, self.protocol
        if visit == TICK:
            self.tick_at = time_s + (protocol.tick_every or math.inf)
        if stage.level != before.level:
            self._time_the_level(time_s)
        if stage.waiting and visit == CENTRE and self.tick_at == math.inf:
            self.tick_at = time_s + protocol.wait

    def _time_the_level(self, time_s: float) -> None:
        level, times = self._stage.level, self.protocol.level_time
        if times and level is None:
            self.tick_at = math.inf
        elif times and level is not None:
            self.tick_at = time_s + times[min(level - self.protocol.start_level, len(times) - 1)]

    def _count_circles(self, arm: int, success: bool) -> None:
        control = self.control
        if isinstance(control, WAlternationSeqControl) and arm in control.outer:
            if self._last_arm == control.home:
                self._circles = 0 if success else self._circles + (arm == self._last_outer)
            self._last_outer = arm


def _arms(possible: Iterable[int]) -> list[int]:
    return sorted({int(arm) for arm in possible})
