"""The kinds of option that library tasks take. Each carries the function that checks it."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Annotated, Any

from trialflow.cogtask.features import checked_count
from trialflow.cogtask.samplers import as_duration
from trialflow.cogtask.steps import checked_ms, plain
from trialflow.cogtask.units import Quantity, in_unit, ms

Check = Callable[[Any, str], object]
"""Given a value and its option's name, it raises a ValueError or does nothing."""


def _rule(expected: str, holds: Callable[[Any], object]) -> Check:
    def check(value: Any, name: str) -> None:
        if not holds(plain(value)):
            raise ValueError(f"{name} should be {expected}, but is {value!r}")

    return check


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_list(value: Any) -> bool:
    items = value.tolist() if hasattr(value, "tolist") else value
    return isinstance(items, list | tuple | range) and bool(items) and all(map(_is_number, items))


def _is_sigma(value: Any) -> bool:
    if isinstance(value, Quantity) and value.unit.power != 0.5:
        return False
    return _is_number(sigma := plain(in_unit(value, ms**0.5))) and sigma >= 0


def _optional(check: Check) -> Check:
    return lambda value, name: value is None or check(value, name)


def one_of(*words: str) -> Check:
    return _rule(f"one of {', '.join(words)}", lambda v: isinstance(v, str) and v.lower() in words)


_positive = _rule("a number above 0", lambda v: _is_number(v) and v > 0)
_numbers = _rule("a list of numbers", _is_list)

Duration = Annotated[Any, as_duration]
"""A quantity or milliseconds; a (low, high) range of those; or a bounded sampler."""
FixedDuration = Annotated[Any, checked_ms]
OptionalDuration = Annotated[Any, _optional(checked_ms)]
Sigma = Annotated[Any, _rule("at least 0, in ms^0.5", _is_sigma)]
Count = Annotated[int, checked_count]
Several = Annotated[int, lambda value, name: checked_count(value, name, least=2)]
OptionalCount = Annotated[int | None, _optional(checked_count)]
Index = Annotated[int, lambda value, name: checked_count(value, name, least=0)]
Flag = Annotated[bool, _rule("true or false", lambda v: isinstance(v, int) and v in (0, 1))]
Number = Annotated[float, _rule("a number", _is_number)]
Positive = Annotated[float, _positive]
OptionalPositive = Annotated[float | None, _optional(_positive)]
Probability = Annotated[float, _rule("from 0 to 1", lambda v: _is_number(v) and 0 <= v <= 1)]
OptionalNumbers = Annotated[Sequence[float] | None, _optional(_numbers)]
Range = Annotated[
    Sequence[float], _rule("(low, high)", lambda v: _is_list(v) and len(v) == 2 and v[0] < v[1])
]
Table = Annotated[Any, _rule("a list of numbers", _is_list)]
"""Kept as a JAX array, so that a drawn index can pick from it."""
OptionalFunction = Annotated[Any, _optional(_rule("a function", callable))]
