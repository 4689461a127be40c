"""Controls in which the animal goes round a fixed sequence of arms."""

from collections.abc import Iterable
from typing import NamedTuple

from trialflow.sequence.control import check_choice, check_count, check_neighbours
from trialflow.sequence.finite import FiniteControl, Stage

Anchor = frozenset[int]
"""The positions in the sequence at which the animal may be: several, if an arm recurs in it."""

_WAITING: Anchor = frozenset()


class DefaultSeqControl(FiniteControl[Anchor]):
    """Without correction: after an error, the sequence goes on from the arm that was visited.

    With `start="first"` the first success must be the first entry; with `"any"`, any entry.
    """

    def __init__(self, sequence: Iterable[int], total_arms: int, start: str = "first") -> None:
        super().__init__(sequence, total_arms)
        self.start = check_choice("start", start, "first", "any")

    def _next(self, anchor: Anchor) -> set[int]:
        length = len(self.sequence)
        if anchor == _WAITING:
            return {0} if self.start == "first" else set(range(length))
        return {(position + 1) % length for position in anchor}

    def initial(self) -> Anchor:
        return _WAITING

    def due(self, state: Anchor) -> set[int]:
        return {self.sequence[position] for position in self._next(state)}

    def after(self, state: Anchor, arm: int, success: bool) -> Anchor:
        places = frozenset(i for i, entry in enumerate(self.sequence) if entry == arm)
        if success:
            return places & self._next(state)
        return places if state != _WAITING and places and not places & state else state


class ErrCorrSeqControl(DefaultSeqControl):
    """With correction: the arm that is due stays due until it is visited."""

    def after(self, state: Anchor, arm: int, success: bool) -> Anchor:
        return super().after(state, arm, success) if success else state


class LinearTrackSeqControl(DefaultSeqControl):
    """Either end may come first, and then the other end is due."""

    def __init__(
        self, sequence: Iterable[int] = (1, 2), total_arms: int = 2, start: str = "any"
    ) -> None:
        super().__init__(sequence, total_arms, start)
        if len(self.sequence) != 2:
            raise ValueError("sequence should be the two ends of the track")


class Progress(NamedTuple):
    level: int
    anchor: Anchor
    run: int
    """Successes in a row, where they can raise the level."""


class IncrementalDifficultySeqControl(FiniteControl[Progress]):
    """Level k is the default control on the first k entries, which may be started anywhere.

    The level rises on `promote_run` successes in a row (None for never), or on a tick.
    """

    def __init__(
        self,
        sequence: Iterable[int],
        total_arms: int,
        start_level: int = 2,
        promote_run: int | None = 12,
    ) -> None:
        super().__init__(sequence, total_arms)
        self.start_level = check_count("start_level", start_level, 2)
        self.promote_run = (
            None if promote_run is None else check_count("promote_run", promote_run, 1)
        )
        self._top = len(self.sequence)
        if self.start_level > self._top:
            raise ValueError(f"start_level should be at most the sequence's length, {self._top}")
        self._levels = {}
        for level in range(self.start_level, self._top + 1):
            arms = self.sequence[:level]
            check_neighbours(arms, f"sequence, cut to {level} entries for level {level},")
            self._levels[level] = DefaultSeqControl(arms, total_arms, "any")

    def initial(self) -> Progress:
        return Progress(self.start_level, _WAITING, 0)

    def due(self, state: Progress) -> set[int]:
        return self._levels[state.level].due(state.anchor)

    def after(self, state: Progress, arm: int, success: bool) -> Progress:
        anchor = self._levels[state.level].after(state.anchor, arm, success)
        counts = success and self.promote_run and state.level < self._top
        state = Progress(state.level, anchor, state.run + 1 if counts else 0)
        return self.after_tick(state) if state.run == self.promote_run else state

    def after_tick(self, state: Progress) -> Progress:
        return Progress(min(state.level + 1, self._top), state.anchor, 0)

    def stage(self, state: Progress) -> Stage:
        arms = tuple(sorted(set(self.sequence[: state.level])))
        return Stage(arms, level=state.level if state.level < self._top else None)
