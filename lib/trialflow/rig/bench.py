"""The bench check: exercise each beam, door and feeder of a rig that has no animal in it."""

from collections.abc import Callable
from contextlib import ExitStack

from trialflow.rig.device import DeviceFault, Edge
from trialflow.rig.link import PING_S, Link
from trialflow.rig.ports import Port, open_port, port_of
from trialflow.rig.simulated.animal import wave_a_hand
from trialflow.rig.simulated.board import Board
from trialflow.rig.simulated.maze import VirtualMaze, wired
from trialflow.specs.faults import Faults, invalid
from trialflow.specs.maze.rigs import HIDDEN_CUT, Rig, Wire

SIMULATED_ARMS = 3


def check_rig(rig: Rig, wait_s: float, say: Callable[[str], None]) -> None:
    """Raises `InvalidInput`, with each part that failed."""
    if rig.device == "keyboard":
        raise invalid("a keyboard rig has no parts to check")
    with ExitStack() as stack:
        port: Port
        if rig.device == "simulated":
            rig = wired(rig, SIMULATED_ARMS)
            port = maze = VirtualMaze(Board(rig.board))
            maze.release(wave_a_hand(maze.board, rig))
        else:
            port = stack.enter_context(open_port(port_of(rig)))
        link = Link(port, rig)
        say(f"The {rig.board} ({port.name}) has the right firmware, and took the pin map.")
        if rig.hides_cut_doorways:
            say(f"Warning: {HIDDEN_CUT}.")
        try:
            try:
                _Bench(link, rig, say).run(wait_s)
            finally:
                for _ in link.stop():
                    pass
        except DeviceFault as fault:
            raise invalid(f"The check was cut short: {fault}") from None


def _name(line: Wire) -> str:
    part = {"beam": "the centre's beam", "sync": "sync"}.get(line.role, "")
    return f"{f'{line.role} {line.arm}' if line.arm else part} (pin {line.pin})"


class _Bench:
    def __init__(self, link: Link, rig: Rig, say: Callable[[str], None]) -> None:
        self._link, self._rig, self._say = link, rig, say
        self._lines = {(line.role, line.arm): line for line in rig.wires}
        self._on: set[Wire] = set()
        self._cycled: set[Wire] = set()
        """The parts that have gone on, and then off."""
        self._working: set[Wire] = set()
        self._faults = Faults()

    def run(self, wait_s: float) -> None:
        timing = self._rig.timing
        self._check_inputs(wait_s)
        for door in self._with_role("door"):
            self._check_door(door, timing.clear_ms / 1_000, timing.travel_ms / 1_000)
        for feeder in self._with_role("feeder"):
            self._say(f"Watch {_name(feeder)} give one unit.")
            self._link.feed(feeder.arm, 1)
            self._expect(feeder, 2 + timing.pulse_ms / 1_000)
            self._wait(0.5)
        for sync in self._with_role("sync"):
            self._say(f"Waiting for a pulse of {_name(sync)}.")
            self._expect(sync, 2 * timing.sync_mean_ms / 1_000)
        self._faults.raise_if_any()

    def _check_inputs(self, wait_s: float) -> None:
        inputs = self._with_role("beam") + self._with_role("doorway")
        self._wait(0.1)
        stuck = [line for line in inputs if line in self._on]
        for line in stuck:
            remedy = "clear or align it, and check its wiring"
            self._faults.add_another(f"{_name(line)} reads broken at rest; {remedy}")
        left = {*inputs} - {*stuck}
        self._cycled -= left
        self._say(
            f"Break each beam and doorway by hand, and check its name. You have {wait_s:g} s."
        )
        deadline = self._link.now() + wait_s
        while left and self._link.now() < deadline:
            self._wait(deadline - self._link.now(), lambda: bool(left & self._cycled))
            for line in sorted(left & self._cycled):
                left.remove(line)
                self._say(f"  {_name(line)} works; {len(left)} to go")
        for line in sorted(left):
            self._faults.add_another(f"{_name(line)} was not seen to break; check its wiring")
        self._working = {*inputs} - {*stuck} - left

    def _check_door(self, door: Wire, clear_s: float, travel_s: float) -> None:
        if self._lines["doorway", door.arm] not in self._working:
            self._faults.add_another(f"{_name(door)} was not moved, since its doorway failed")
            return
        self._say(f"Watch {_name(door)} close and open.")
        self._link.shut({door.arm})
        self._wait(clear_s + 2, lambda: door in self._on)
        self._wait(travel_s)
        self._link.shut(set())
        self._expect(door, 2)
        self._wait(travel_s)

    def _expect(self, line: Wire, seconds: float) -> None:
        self._wait(seconds, lambda: line in self._cycled)
        if line not in self._cycled:
            cause = "; keep its doorway clear" * (line.role == "door")
            self._faults.add_another(f"{_name(line)} was not switched by the board{cause}")

    def _wait(self, seconds: float, done: Callable[[], bool] = lambda: False) -> None:
        deadline = self._link.now() + seconds
        while self._link.now() < deadline and not done():
            for report in self._link.poll(min(PING_S, deadline - self._link.now())):
                if isinstance(report, Edge):
                    line = self._lines[report.role, report.arm]
                    self._on ^= {line}
                    self._cycled |= set() if report.on else {line}

    def _with_role(self, role: str) -> list[Wire]:
        return sorted(line for line in self._lines.values() if line.role == role)
