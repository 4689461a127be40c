"""What the session loop asks of a device, and the device that is only an operator."""

import time
from collections.abc import Iterator, Set
from typing import Any, NamedTuple, Protocol


class DeviceFault(Exception):
    """The device can no longer be relied on."""


class Edge(NamedTuple):
    """A pin changed."""

    role: str
    arm: int
    on: bool
    event: int
    board_us: int


class Trouble(NamedTuple):
    """What the link has put right since it last said so."""

    corrupt_frames: int
    event_gaps: int
    resent_commands: int


Report = Edge | Trouble


class Device(Protocol):
    facts: dict[str, Any]
    """For the journal's header."""
    board_us: int | None
    """The device's clock when it was last heard, unwrapped."""
    units_owed: int
    """Food that was asked for, and is still to come."""

    def now(self) -> float:
        """The host's monotonic clock, in seconds."""

    def poll(self, wait_s: float) -> Iterator[Report]:
        """Wait at most about this long for news. Asking for more confirms the last report."""

    def feed(self, arm: int, units: int) -> None: ...

    def shut(self, arms: Set[int]) -> None:
        """Ask for these doors to be closed, and all others open."""

    def stop(self) -> Iterator[Report]:
        """Make the outputs safe. If that is not confirmed, it ends in a `DeviceFault`."""


class Keyboard:
    """A maze run by hand: the operator types the visits, and is told of food and doors."""

    board_us: int | None = None
    units_owed = 0

    def __init__(self) -> None:
        self.facts: dict[str, Any] = {}

    def now(self) -> float:
        return time.perf_counter()

    def poll(self, wait_s: float) -> Iterator[Report]:
        time.sleep(min(wait_s, 0.01))
        return iter(())

    def feed(self, arm: int, units: int) -> None:
        pass

    def shut(self, arms: Set[int]) -> None:
        pass

    def stop(self) -> Iterator[Report]:
        return iter(())
