"""The board's end of the wire protocol, for what the host sends. Tests hold it to the firmware."""

import math
import random
from collections import deque
from dataclasses import dataclass

from trialflow.rig import wire
from trialflow.specs.maze.protocols import MAX_UNITS
from trialflow.specs.maze.rigs import Timing
from trialflow.specs.schema import to_data

Part = tuple[str, int]
"""A role and an arm."""

_BEAT_US, _RESEND_US, _SILENCE_US = 250_000, 100_000, 1_000_000
_MAX_EVENTS, _MAX_WAITING = 64, 50
_INPUTS, _OUTPUTS = ("beam", "doorway"), ("feeder", "door", "sync")


@dataclass
class _Line:
    on: bool = False
    changed_us: int = -(2**40)
    first_edge_us: int | None = None
    """Of an input that has not settled."""
    waiting: int = 0
    """A feeder's pulses, or 1 for a door that is asked to close."""
    entry_event: int = 0


class Board:
    """Time passes only in `advance`. What the board sends collects in `output`."""

    def __init__(self, kind: str, now_us: int = 0) -> None:
        self._kind, self.now_us = kind, now_us
        self._broken: set[Part] = set()
        self.output = bytearray()
        self.edges: list[tuple[int, Part, bool]] = []
        """All that the outputs have done."""
        self._lines: dict[Part, _Line] = {}
        self.reset()

    def reset(self) -> None:
        self._forget(0)
        self.state, self._deframer, self._booted_us = "idle", wire.Deframer(), self.now_us
        self._timers = {("beat", 0): self.now_us + _BEAT_US}
        self.output += wire.frame("BOOT", wire.VERSION)

    def is_on(self, role: str, arm: int) -> bool:
        return (role, arm) in self._lines and self._lines[role, arm].on

    @property
    def next_us(self) -> int:
        """When it will next act by itself."""
        return min(self._timers.values())

    def advance(self, until_us: int) -> None:
        while (due := self.next_us) <= until_us:
            part = min(self._timers, key=self._timers.__getitem__)
            del self._timers[part]
            self.now_us = max(due, self.now_us)
            self._on_timer(part)
        self.now_us = until_us

    def sense(self, role: str, arm: int, broken: bool) -> None:
        part = role, arm
        if (part in self._broken) == broken:
            return
        self._broken ^= {part}
        if self.state == "running" and (line := self._lines.get(part)):
            line.changed_us = self.now_us
            line.first_edge_us = line.first_edge_us or self.now_us
            self._timers[part] = self.now_us + self._us["debounce_ms"]
            if role == "doorway":
                self._move_door(arm)

    def receive(self, data: bytes) -> None:
        for words in filter(None, self._deframer.take(data)):
            self._timers["silence", 0] = self.now_us + _SILENCE_US
            match words:
                case ["HELLO", int(token)] if token:
                    if token != self._token:
                        self._forget(token)
                    self.output += wire.frame("READY", token, wire.VERSION, self._kind)
                    continue
                case ["ACK" | "PING", int(number)]:
                    self._acknowledge(number)
                case ["STOP"]:
                    self._halt("stopped")
                case [str(verb), number, *rest] if self._is_live and number == self._done + 1:
                    if self._perform(verb, rest):
                        self._done += 1
                    else:
                        self._halt("refused")
            if words[0] != "ACK":
                self._beat()

    @property
    def _is_live(self) -> bool:
        return self.state in ("setup", "running")

    def _forget(self, token: int) -> None:
        self.edges += [
            (self.now_us, part, False)
            for part, line in self._lines.items()
            if line.on and part[0] in _OUTPUTS
        ]
        self._token, self._done, self._made, self.state = token, 0, 0, "setup"
        self._lines = {}
        self._events: deque[bytes] = deque()
        self._us = {name: 1_000 * value for name, value in to_data(Timing()).items()}
        self._random = random.Random(token)

    def _perform(self, verb: str, arguments: wire.Words) -> bool:
        match self.state, verb, arguments:
            case "setup", "SET", [str(name), int(value)] if name in self._us:
                self._us[name] = 1_000 * value
            case "setup", "PIN", [str(role), int(arm), int(), 0 | 1] if role in _INPUTS + _OUTPUTS:
                self._lines[role, arm] = _Line()
            case "setup", "START", [] if self._arms("door") <= self._arms("doorway"):
                self._start()
            case "running", "FEED", [int(arm), int(units)] if arm in self._arms("feeder"):
                feeder = self._lines["feeder", arm]
                if not 1 <= units <= MAX_UNITS:
                    return False
                feeder.waiting = min(_MAX_WAITING, feeder.waiting + units)
                if ("feeder", arm) not in self._timers:
                    self._on_timer(("feeder", arm))
            case "running", "DOORS", [int(mask), int(seen)] if seen <= self._made:
                asked = {arm + 1 for arm in range(mask.bit_length()) if mask >> arm & 1}
                if asked - self._arms("door"):
                    return False
                self._request_doors(asked, seen)
            case _:
                return False
        return True

    def _arms(self, role: str) -> set[int]:
        return {arm for each, arm in self._lines if each == role}

    def _start(self) -> None:
        self.state = "running"
        for part, line in self._lines.items():
            if part[0] in _INPUTS:
                line.changed_us = line.first_edge_us = self.now_us
                self._settle(part)
        if ("sync", 0) in self._lines:
            self._plan_sync(self.now_us)

    def _request_doors(self, asked: set[int], seen: int) -> None:
        for arm in sorted(self._arms("door")):
            door = self._lines["door", arm]
            if arm not in asked:
                door.waiting = 0
                self._drive(("door", arm), False)
            elif seen >= door.entry_event:
                door.waiting = 1
                self._move_door(arm)

    def _on_timer(self, part: Part) -> None:
        role, arm = part
        if role == "beat":
            self._timers[part] = self.now_us + _BEAT_US
            self._beat()
        elif role == "resend" and self._events:
            self._timers[part] = self.now_us + _RESEND_US
            self.output += b"".join(self._events)
        elif role == "silence":
            self._halt("silence")
        elif self.state != "running" or part not in self._lines:
            return
        elif role in _INPUTS:
            self._settle(part)
        elif role == "door":
            self._move_door(arm)
        elif role == "feeder":
            self._work_feeder(part)
        elif self._lines[part].on:
            self._plan_sync(self._lines[part].changed_us)
            self._drive(part, False)
        else:
            self._timers[part] = self.now_us + self._us["sync_width_ms"]
            self._drive(part, True)

    def _plan_sync(self, onset_us: int) -> None:
        interval = self._us["sync_mean_ms"] * self._random.uniform(0.1, 1.9)
        self._timers["sync", 0] = onset_us + math.ceil(interval)

    def _work_feeder(self, part: Part) -> None:
        feeder = self._lines[part]
        if feeder.on or feeder.waiting:
            feeder.waiting -= not feeder.on
            self._timers[part] = self.now_us + self._us["gap_ms" if feeder.on else "pulse_ms"]
            self._drive(part, not feeder.on)

    def _settle(self, part: Part) -> None:
        line, (role, arm) = self._lines[part], part
        edge_us, line.first_edge_us = line.first_edge_us or 0, None
        if line.on != (part in self._broken):
            line.on = not line.on
            self._report(part, line.on, edge_us)
            door = self._lines.get(("door", arm))
            if role == "doorway" and line.on and door and not door.on:
                door.waiting, door.entry_event = 0, self._made

    def _move_door(self, arm: int) -> None:
        if not (door := self._lines.get(("door", arm))):
            return
        clear_at = self._lines["doorway", arm].changed_us + self._us["clear_ms"]
        if ("doorway", arm) in self._broken:
            if self.now_us <= door.changed_us + self._us["travel_ms"]:
                self._drive(("door", arm), False)
        elif door.waiting and self.now_us < clear_at:
            self._timers["door", arm] = clear_at
        elif door.waiting:
            self._drive(("door", arm), True)

    def _drive(self, part: Part, on: bool) -> None:
        line = self._lines[part]
        if line.on == on or (on and (self.state != "running" or not self._report(part, True))):
            return
        line.on, line.changed_us = on, self.now_us
        self.edges.append((self.now_us, part, on))
        if not on:
            self._report(part, False)

    def _report(self, part: Part, on: bool, at_us: int | None = None) -> bool:
        if len(self._events) == _MAX_EVENTS:
            self._halt("overflow")
            return False
        self._made += 1
        clock = self._clock(at_us or self.now_us)
        if not self._events:
            self._timers["resend", 0] = self.now_us + _RESEND_US
        self._events.append(wire.frame("EVENT", self._made, clock, *part, int(on)))
        self.output += self._events[-1]
        return True

    def _acknowledge(self, number: int) -> None:
        while number <= self._made and len(self._events) > self._made - number:
            self._events.popleft()
            self._timers["resend", 0] = self.now_us + _RESEND_US

    def _halt(self, cause: str) -> None:
        if self._is_live:
            self.state = cause
            for part in self._lines:
                if part[0] in _OUTPUTS:
                    self._drive(part, False)

    def _beat(self) -> None:
        clock = self._clock(self.now_us)
        self.output += wire.frame("BEAT", clock, self.state, self._done, self._made)

    def _clock(self, at_us: int) -> int:
        return (at_us - self._booted_us) % wire.CLOCK_WRAP_US
