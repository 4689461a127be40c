"""Notice when a phase or task is edited between samples, so that no stale program is run."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

phase_edits = 0

_ignoring: ContextVar[bool] = ContextVar("ignoring", default=False)


@contextmanager
def ignored() -> Iterator[None]:
    """What a task or phase assigns to itself while it is being built or sampled is no edit."""
    token = _ignoring.set(True)
    try:
        yield
    finally:
        _ignoring.reset(token)


def is_edit(attribute: str) -> bool:
    return not attribute.startswith("_") and not _ignoring.get()
