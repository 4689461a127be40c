"""Find the cognitive tasks of a user's Python file."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trialflow.cogtask import Task, environ
from trialflow.cogtask.units import Quantity
from trialflow.specs.plugins import run_plugin


@dataclass(frozen=True)
class Plugin:
    path: Path
    tasks: dict[str, Any]
    """Subclasses and instances of `Task`."""
    dt: Quantity
    """The ambient time step that it set, or else 1 ms."""


def load_plugin(path: Path) -> Plugin:
    """Its tasks are those that it registers, or has under a name at its top level."""
    outer_dt = environ.get_dt()
    environ.set(dt=1)
    try:
        registered, names = run_plugin(path)
        dt = environ.get_dt()
    finally:
        environ.set(dt=outer_dt)
    tasks = {name: entry for name, entry in registered.items() if hasattr(entry, "batch_sample")}
    for name, value in names.items():
        is_class = inspect.isclass(value) and issubclass(value, Task)
        if isinstance(value, Task) or (is_class and not value.__module__.startswith("trialflow.")):
            tasks.setdefault(name, value)
    return Plugin(path.resolve(), tasks, dt)
