"""The ambient time step, which a task without a `dt` of its own reads whenever it is sampled."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from trialflow.cogtask.steps import checked_dt
from trialflow.cogtask.units import Quantity, ms

__all__ = ["context", "get_dt", "set"]

_dt = Quantity(1.0, ms)
_inner: ContextVar[Quantity | None] = ContextVar("dt", default=None)


def set(*, dt: Any) -> None:
    """Set the time step of the whole process. It starts at 1 ms."""
    global _dt
    _dt = checked_dt(dt)


def get_dt() -> Quantity:
    return _inner.get() or _dt


@contextmanager
def context(*, dt: Any) -> Iterator[None]:
    """Use another time step within a `with` block, in this thread only."""
    token = _inner.set(checked_dt(dt))
    try:
        yield
    finally:
        _inner.reset(token)
