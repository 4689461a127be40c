"""Held triggers: breaks of a beam that the animal cannot have reached, by what the doorways say."""

from collections.abc import Callable

from trialflow.rig.device import Edge
from trialflow.sequence.control import CENTRE

LATE_DOORWAY_US = 500_000
"""A doorway that breaks later than this after a trigger is a new movement, and confirms nothing."""
REMIND_US = 5_000_000
"""The least time between two messages about one beam, so that a flicker leaves room to type."""


class HeldTriggers:
    """The last trigger of each beam, for as long as it can still be confirmed."""

    def __init__(self) -> None:
        self.waiting: dict[int, Edge] = {}
        self._told_us: dict[int, int] = {}

    def hold(self, trigger: Edge) -> bool:
        """Returns whether it is time to tell the operator."""
        zone, now_us = trigger.arm, trigger.board_us
        is_news = zone not in self.waiting or now_us - self._told_us[zone] >= REMIND_US
        self.waiting[zone] = trigger
        if is_news:
            self._told_us[zone] = now_us
        return is_news

    def confirmed_by(self, doorway: Edge, can_reach: Callable[[int], bool]) -> Edge | None:
        """The trigger that this doorway was merely late for. Older ones of its arm are dropped."""
        reached = [self.waiting.pop(zone) for zone in [*self.waiting] if can_reach(zone)]
        in_time = (each for each in reached if doorway.board_us - each.board_us <= LATE_DOORWAY_US)
        return next(in_time, None)


def explanation(zone: int, has_doorway: bool) -> str:
    if zone == CENTRE:
        return (
            "the centre's beam broke, but the animal was not seen to leave its arm, so that is not "
            "counted. If it is in the centre, type 0"
        )
    unseen = f"pass doorway {zone}" if has_doorway else "leave its arm"
    return (
        f"beam {zone} broke, but the animal was not seen to {unseen}, so it is NOT "
        f"SCORED OR FED. If the animal is there, type {zone}. If this recurs, check both sensors"
    )
