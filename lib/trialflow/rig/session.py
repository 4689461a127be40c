"""One session: what the device and the operator report, and what is done about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from trialflow.rig import wording
from trialflow.rig.device import Device, Edge, Report
from trialflow.rig.journal.writing import Journal
from trialflow.rig.referee import Referee, Step
from trialflow.rig.whereabouts import Whereabouts
from trialflow.sequence import TICK
from trialflow.sequence.control import CENTRE
from trialflow.specs.faults import invalid
from trialflow.specs.maze.fit import missing_doors
from trialflow.specs.maze.protocols import Protocol
from trialflow.specs.maze.study import SessionPlan
from trialflow.specs.user_code import explain

CLOCK_S = 10.0


class Ending(NamedTuple):
    reason: str
    detail: str = ""


class ControlFault(Exception):
    """The control raised an error."""


@dataclass(frozen=True)
class Setup:
    plan: SessionPlan
    referee: Referee
    begin: Callable[[Protocol, Mapping[str, Any]], Journal]
    """Creates the journal, with its header, when the operator starts the session."""
    resumed_at_s: float | None = None
    """How long the earlier parts lasted, if there are any."""


class Session:
    """Nothing is sent to the device until the journal holds the reason for it."""

    def __init__(self, setup: Setup, device: Device, say: Callable[[str], None]) -> None:
        self.setup, self.referee, self.device, self.say = setup, setup.referee, device, say
        self.where = Whereabouts(setup.plan.rig.arms("doorway"))
        self.journal: Journal | None = None
        self.ending: Ending | None = None
        self.held_open = False
        self.shut: list[int] = []
        self.by_hand = setup.plan.rig.device == "keyboard"
        rig = setup.plan.rig
        self._feeders, self._doors = rig.arms("feeder"), rig.arms("door")
        self._preparation: list[tuple[float, str, dict[str, Any]]] = []
        self._doubted: set[int] = set()
        self._was_held = False
        self._zero = self._moved_s = self._clocked_s = 0.0

    @property
    def time_s(self) -> float:
        if not self.journal:
            return self.setup.resumed_at_s or 0.0
        return round(self.device.now() - self._zero, 6)

    @property
    def is_running(self) -> bool:
        return self.journal is not None and self.ending is None

    def log(self, kind: str, /, **fields: Any) -> None:
        if self.journal:
            self.journal.write(self.time_s, kind, **fields)
        else:
            self._preparation.append((self.device.now(), kind, fields))

    def warn(self, text: str) -> None:
        self.log("warning", text=text)
        self.say(f"Warning: {text}")

    def start(self) -> None:
        blocked = {
            role: sorted(arm for each, arm in self.where.broken if each == role)
            for role in ("doorway", "beam")
        }
        if blocked["doorway"]:
            raise invalid(
                f"doorway {wording.arms(blocked['doorway'])} reads broken; clear it, or check "
                "its wiring with `trialflow rig check`"
            )
        now = self.device.now()
        self._moved_s = self._clocked_s = self.time_s
        self._zero = now - self.time_s
        self.journal = self.setup.begin(self.referee.protocol, self.device.facts)
        for when, kind, fields in self._preparation:
            self.journal.write(when - self._zero, kind, **fields)
        referee, arms = self.referee, self.referee.control.total_arms
        self.log("start", arms=arms, possible=referee.possible, open=referee.open)
        self.where.forget()
        self.say("Started.")
        if open_arms := missing_doors(referee.protocol, referee.control, self.setup.plan.rig):
            self.warn(f"arm {open_arms} has no door; chance assumes that it is shut by hand")
        if stuck := [arm for arm in blocked["beam"] if arm != CENTRE]:
            self.warn(f"beam {wording.arms(stuck)} reads broken, and sees no visit until it clears")

    def take(self, report: Report) -> None:
        if not isinstance(report, Edge):
            self.log("link", **report._asdict())
            return
        self.log("pin", **report._asdict())
        before, arm = self.where.sensed, report.arm
        unexpected = report.role == "beam" and not self.where.can_reach(arm)
        self.where.see(report)
        if report.role != "beam" or not report.on or not self.is_running:
            return
        if arm != self.referee.zone and arm != before:
            self.visit(arm, manual=False)
        elif arm != self.referee.zone:
            # Were the typed visit a slip, an animal that never left this well would be fed again.
            self.warn(f"beam {arm} was also the last one broken; type {arm} if this is a new visit")
        if unexpected and arm not in self._doubted:
            self._doubted.add(arm)
            self.warn(f"beam {arm} broke, but not its doorway's before it; check both sensors")

    def visit(self, arm: int, *, manual: bool) -> None:
        assert self.journal
        if manual:
            self.where.typed(arm)
        self._moved_s = time_s = self.time_s
        step = self._judge(arm, time_s)
        self.journal.write(time_s, "visit", arm=arm, manual=manual, **step._asdict())
        units = self.referee.earned() if step.success else 0
        fed = bool(units) and self.feed(arm, units, "visit")
        if arm != CENTRE or manual:
            self.say(
                wording.visit(self.referee.score, time_s, arm, step, units * fed, self.by_hand)
            )
        if step.success and not units and self._is_sated:
            self.warn("the session's food limit is reached, so successes are no longer fed")
        self._check_limits()

    def feed(self, arm: int, units: int, cause: str) -> bool:
        if not self.by_hand and arm not in self._feeders:
            self.warn(f"arm {arm} has no feeder, so no food was given")
            return False
        self.log("food", arm=arm, units=units, cause=cause)
        self.referee.score.food += units * (cause != "priming")
        self.device.feed(arm, units)
        return True

    def attend(self) -> None:
        """Do what time, or the last change of state, has made due."""
        if self.journal:
            self.journal.check()
            self._check_limits()
            if (time_s := self.time_s) >= self.referee.tick_at and self.is_running:
                step = self._judge(TICK, time_s)
                self.journal.write(time_s, "tick", possible=step.possible, open=step.open)
                self.say(f"{wording.clock(time_s)}  timer; now due: {wording.arms(step.possible)}")
            if time_s - self._clocked_s >= CLOCK_S:
                self._clocked_s = time_s
                self.log("clock", board_us=self.device.board_us)
        self._move_doors()

    def limit_reached(self, protocol: Protocol) -> str | None:
        if protocol.max_visits and self.referee.score.scored >= protocol.max_visits:
            return "max_visits"
        if self.time_s >= protocol.max_duration:
            return "max_duration"
        stayed_s = self.time_s - self._moved_s if self.journal else 0
        return "max_stay" if protocol.max_stay and stayed_s >= protocol.max_stay else None

    def end(self, reason: str, detail: str = "") -> None:
        """The first reason stands, unless a fault follows it."""
        if self.ending is None or (reason == "fault" and self.ending.reason != "fault"):
            self.ending = Ending(reason, detail)

    @property
    def _is_sated(self) -> bool:
        limit = self.referee.protocol.food.max_total
        return bool(limit and self.referee.score.food >= limit)

    def _judge(self, visit: int, time_s: float) -> Step:
        try:
            return self.referee.judge(visit, time_s)
        except (Exception, SystemExit) as error:
            raise ControlFault(f"the control failed on input {visit!r}: {explain(error)}") from None

    def _check_limits(self) -> None:
        if reason := self.referee.ending or self.limit_reached(self.referee.protocol):
            self.end(reason)

    def _move_doors(self) -> None:
        occupied, shut = self.where.occupied, []
        if self.is_running and occupied is not None and not self.held_open:
            every = range(1, self.referee.control.total_arms + 1)
            doors = {*every} if self.by_hand else self._doors
            shut = sorted(doors - {*self.referee.open} - occupied)
        if (shut, self.held_open) != (self.shut, self._was_held):
            self.log("doors", shut=shut, held_open=self.held_open)
            self.device.shut({*shut})
            if self.by_hand and shut != self.shut:
                self.say(wording.door_changes(self.shut, shut))
            self.shut, self._was_held = shut, self.held_open
