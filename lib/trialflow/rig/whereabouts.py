"""Where the animal may be. No door is closed on any of those arms."""

from trialflow.rig.device import Edge


class Whereabouts:
    """A beam says where the animal is, and a doorway where it may have gone since.

    What the operator types adds to that and takes nothing from it, since it may be a slip.
    """

    def __init__(self) -> None:
        self.broken: set[tuple[str, int]] = set()
        self._closed: set[int] = set()
        self.forget()

    def forget(self) -> None:
        """Before a session starts, it is a hand that breaks the beams."""
        self.sensed: int | None = None
        self._typed: int | None = None
        self._entered: set[int] = set()
        self._leaving: set[int] = set()
        """Doorways that the animal's body still broke when it reached the last beam."""

    @property
    def occupied(self) -> set[int] | None:
        """None if the animal may be anywhere."""
        zones = {zone for zone in (self.sensed, self._typed) if zone is not None}
        return zones | self._entered if zones else None

    def typed(self, zone: int) -> None:
        self._typed = zone

    def see(self, edge: Edge) -> None:
        role, arm = part = edge.role, edge.arm
        if role == "door":
            (self._closed.add if edge.on else self._closed.discard)(arm)
        elif role in ("beam", "doorway"):
            (self.broken.add if edge.on else self.broken.discard)(part)
        if role == "beam" and edge.on:
            self.sensed, self._typed = arm, None
            self._leaving = {each for each in self._entered if ("doorway", each) in self.broken}
            self._entered = set(self._leaving)
        elif role in ("door", "doorway") and ("doorway", arm) in self.broken:
            if arm not in self._closed:
                self._entered.add(arm)
        elif role == "doorway" and arm in self._leaving:
            self._leaving.remove(arm)
            if ("beam", self.sensed) in self.broken:
                self._entered.remove(arm)
