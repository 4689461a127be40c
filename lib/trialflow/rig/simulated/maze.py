"""A simulated board and whatever moves in its maze, behind a `Port` that keeps virtual time."""

import math
import time
from dataclasses import replace
from itertools import islice

from trialflow.rig.simulated.animal import Behaviour
from trialflow.rig.simulated.board import Board
from trialflow.specs.maze.rigs import Pins, Rig


def wired(rig: Rig, arms: int) -> Rig:
    """A simulated rig that was given no pins has every part, on every arm."""
    if rig.pins.beams:
        return rig
    free = (str(pin) for pin in range(2, 70) if pin != 13)
    numbers = [str(arm) for arm in range(1, arms + 1)]
    parts = [dict(zip(numbers, islice(free, arms), strict=True)) for _ in range(4)]
    beams, feeders, doors, doorways = parts
    pins = Pins(next(free), beams, feeders, doors, doorways, next(free))
    return replace(rig, board="mega", pins=pins)


class VirtualMaze:
    """Time leaps to whatever happens next, unless it is `paced` for a person to watch."""

    name = "simulated"

    def __init__(self, board: Board, *, paced: bool = False) -> None:
        self.board, self._paced = board, paced
        self._behaviour: Behaviour = iter(())
        self._acts_at_us = math.inf

    def release(self, behaviour: Behaviour) -> None:
        self._behaviour, self._acts_at_us = behaviour, self.board.now_us

    def now(self) -> float:
        return self.board.now_us / 1e6

    def read(self, wait_s: float) -> bytes:
        board, before = self.board, self.now()
        until_us = board.now_us + max(1, math.ceil(wait_s * 1e6))
        while not board.output and board.now_us < until_us:
            board.advance(int(min(until_us, board.next_us, self._acts_at_us)))
            if board.now_us >= self._acts_at_us:
                seconds = next(self._behaviour, None)
                self._acts_at_us = (
                    math.inf if seconds is None else board.now_us + seconds * 1e6 // 1
                )
        if self._paced:
            time.sleep(self.now() - before)
        data, board.output = bytes(board.output), bytearray()
        return data

    def write(self, data: bytes) -> None:
        self.board.receive(data)
