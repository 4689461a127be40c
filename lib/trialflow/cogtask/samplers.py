"""Distributions of durations. One with finite bounds can be the duration of any phase."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import jax.numpy as jnp
from jax import Array

from trialflow.cogtask.random import Generator
from trialflow.cogtask.steps import checked_ms
from trialflow.cogtask.units import Quantity, in_unit, ms

if TYPE_CHECKING:
    from trialflow.cogtask.context import Context

own_draws = 0
"""Counts draws made outside any trial's generator, which a compiled batch would freeze."""


class Sampler(ABC):
    is_variable = True

    def __init__(self, first: Any, min_val: Any, max_val: Any, key: Any) -> None:
        self._unit = first.unit if isinstance(first, Quantity) else ms
        self._low = checked_ms(min_val, "min_val")
        self._high = math.inf if in_unit(max_val) == math.inf else checked_ms(max_val, "max_val")
        self._rng = None if key is None else Generator(key)

    @abstractmethod
    def _quantile_ms(self, probability: Array) -> Array: ...

    def __call__(self, ctx: "Context | None" = None) -> Quantity:
        """Draw from the trial's generator or, without `ctx`, from the sampler's own."""
        global own_draws
        own_draws += ctx is None
        rng = ctx.rng if ctx is not None else self._rng or Generator()
        drawn = jnp.clip(self._quantile_ms(rng.random()), self._low, self._high)
        return Quantity(drawn, ms).to(self._unit)

    def min_value(self) -> Quantity:
        return Quantity(min(self._low, self._high), ms).to(self._unit)

    def max_value(self) -> Quantity:
        return Quantity(self._high, ms).to(self._unit)


class UniformDuration(Sampler):
    """Any duration between two bounds, evenly."""

    def __init__(self, min_val: Any, max_val: Any, key: Any = None) -> None:
        super().__init__(min_val, min_val, max_val, key)
        if not self._low <= self._high < math.inf:
            raise ValueError(
                f"a range should run from low to high, not from {min_val} to {max_val}"
            )

    def _quantile_ms(self, probability: Array) -> Array:
        return self._low + (self._high - self._low) * probability

    def __repr__(self) -> str:
        return f"UniformDuration({self.min_value()}, {self.max_value()})"


class TruncExp(Sampler):
    """An exponential of scale `mean`, given that it falls between two bounds.

    The bounds move the result's mean: with 600, 300 and 1500 ms it is 712 ms.
    """

    def __init__(
        self, mean: Any, min_val: Any = 0, max_val: Any = math.inf, key: Any = None
    ) -> None:
        super().__init__(mean, min_val, max_val, key)
        self._scale = checked_ms(mean, "mean")
        if not self._scale:
            raise ValueError("mean should be longer than 0 ms")

    def _quantile_ms(self, probability: Array) -> Array:
        # An exponential has no memory, so start it at the lower bound, where it cannot underflow.
        mass = -math.expm1(-max(0.0, self._high - self._low) / self._scale)
        return self._low - self._scale * jnp.log1p(-probability * mass)

    def __repr__(self) -> str:
        return f"TruncExp({self._scale:g} ms, {self.min_value()}, {self.max_value()})"


def is_sampler(duration: object) -> bool:
    return callable(duration) and hasattr(duration, "min_value") and hasattr(duration, "max_value")


def as_duration(duration: Any, what: str) -> Any:
    """A fixed duration as a quantity, or a range or bounded sampler as a sampler."""
    if isinstance(duration, tuple | list) and len(duration) == 2:
        if checked_ms(duration[0], what) > checked_ms(duration[1], what):
            raise ValueError(f"{what} should run from low to high, but is {duration!r}")
        return UniformDuration(*duration)
    if not is_sampler(duration):
        checked_ms(duration, what)
        return duration if isinstance(duration, Quantity) else Quantity(duration, ms)
    if not math.isfinite(in_unit(duration.max_value())):
        raise ValueError(f"{what} needs an upper bound to size the trial by; give it a max_val")
    return duration


def as_sampler(duration: Any, what: str) -> Any:
    duration = as_duration(duration, what)
    return duration if is_sampler(duration) else UniformDuration(duration, duration)
