"""The scored visits of one rule block, as arrays."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from trialflow.specs.maze.automaton import ALL, INBOUND, OUTBOUND, on_offer

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    return cast(F, numba.njit(function))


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
    open: Flags
    """[visit, arm], before the visit."""
    home: int = 0
    """Of W alternation."""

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
        return on_offer(self.open, self.previous)

    @functools.cached_property
    def series(self) -> dict[str, Flags]:
        """The choices of each series."""
        return {name: own & ~self.guided for name, own in trips(self.previous, self.home).items()}

    @property
    def lengths(self) -> Ints:
        return np.unique(self.session, return_counts=True)[1]
