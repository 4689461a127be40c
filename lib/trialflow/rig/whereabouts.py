"""Where the animal may be. No door is closed on any of those arms."""

from collections.abc import Set

from trialflow.rig.device import Edge


class Whereabouts:
    """A beam says where the animal is, and a doorway where it may have gone since.

    What the operator types may be a slip, and a beam may be broken by a pellet. So a typed zone, or
    a beam that the animal cannot have reached, adds to the places where it may be and removes none.
    """

    def __init__(self, doorways: Set[int]) -> None:
        self._doorways = doorways
        self.broken: set[tuple[str, int]] = set()
        self.sensed: int | None = None
        self._typed: int | None = None
        self._closed: set[int] = set()
        self._entered: set[int] = set()
        self._inside: set[int] = set()
        """Arms in which it was sensed, and whose doorways it has not crossed since."""
        self._leaving: set[int] = set()
        """Doorways that its body still broke when it reached the last beam."""

    def forget(self) -> None:
        """Before a session starts, what breaks a beam may be the animal, or may be a hand."""
        self._entered |= self._inside
        self.sensed, self._inside, self._leaving = None, set(), set()

    @property
    def occupied(self) -> set[int] | None:
        """None if the animal may be anywhere."""
        zones = {zone for zone in (self.sensed, self._typed) if zone is not None}
        return zones | self._entered | self._inside if zones else None

    def can_reach(self, zone: int) -> bool:
        unguarded = self.sensed is None or zone not in self._doorways
        return unguarded or zone in self._entered | self._inside

    def typed(self, zone: int) -> None:
        self._typed = zone

    def see(self, edge: Edge) -> None:
        role, arm = part = edge.role, edge.arm
        if role == "door":
            (self._closed.add if edge.on else self._closed.discard)(arm)
        elif role in ("beam", "doorway"):
            (self.broken.add if edge.on else self.broken.discard)(part)
        if role == "beam" and edge.on:
            self._reach(arm)
        elif role in ("door", "doorway") and ("doorway", arm) in self.broken:
            if arm not in self._closed:
                self._entered.add(arm)
                self._inside.discard(arm)
        elif role == "doorway" and arm in self._leaving:
            self._leaving.remove(arm)
            if ("beam", self.sensed) in self.broken:
                self._entered.remove(arm)

    def _reach(self, zone: int) -> None:
        self._leaving = set()
        if self.can_reach(zone):
            self._leaving = {arm for arm in self._entered if ("doorway", arm) in self.broken}
            self._entered = set(self._leaving)
        self.sensed, self._typed = zone, None
        self._inside |= {zone} & self._doorways
