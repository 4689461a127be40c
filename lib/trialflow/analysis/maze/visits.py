"""The scored visits of one rule block, as arrays."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from trialflow.specs.maze.automaton import on_offer

ALL, INBOUND, OUTBOUND = "all", "inbound", "outbound"

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    return cast(F, numba.njit(function))


def at_usual_chance(chance: Floats) -> Flags:
    """Which choices have the commonest chance, and so are equally hard."""
    levels, counts = np.unique(chance, return_counts=True)
    return np.isin(chance, levels[counts.argsort(kind="stable")[-1:]])


def trips(previous: NDArray[Any], home: int) -> dict[str, Any]:
    """Which visits are in each series. A session's first is neither inbound nor outbound."""
    every = {ALL: np.ones(previous.shape, bool)}
    both = {INBOUND: (previous > 0) & (previous != home), OUTBOUND: previous == home}
    return every | both if home else every


@dataclass(frozen=True)
class Visits:
    """Arms count from 1."""

    session: Ints
    arm: Ints
    success: Flags
    fed: Flags
    guided: Flags
    chance: Floats
    """Of each visit, given those before it. It is 1 for one that cannot fail."""
    open: Flags
    """[visit, arm], before the visit."""
    home: int = 0
    """Of W alternation."""
    may_repeat: bool = False

    def earlier(self, steps: int) -> Ints:
        """The arm so many visits before in the same session, or 0."""
        arms = np.zeros_like(self.arm)
        same = self.session[steps:] == self.session[: -steps or None]
        arms[steps:] = np.where(same, self.arm[: -steps or None], 0)
        return arms

    @functools.cached_property
    def previous(self) -> Ints:
        return self.earlier(1)

    @functools.cached_property
    def offered(self) -> Flags:
        return on_offer(self.open, self.previous, self.may_repeat)

    @functools.cached_property
    def choices(self) -> dict[str, Flags]:
        """Those of each series that a score counts, as the rig does."""
        return {name: own & ~self.guided for name, own in trips(self.previous, self.home).items()}

    @functools.cached_property
    def series(self) -> dict[str, Flags]:
        """The trials of each series: the choices at which a walker could be right or wrong."""
        is_trial = (self.chance > 0) & (self.chance < 1)
        return {name: own & is_trial for name, own in self.choices.items()}
