"""Find the cognitive tasks of a user's Python file."""

import inspect
import runpy
import site
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trialflow.cogtask import Task, environ
from trialflow.cogtask.units import Quantity
from trialflow.specs.catalogue import DEFAULT_REGISTRY

_MODULE = "trialflow_plugin"
_INSTALLED = (sys.prefix, sys.base_prefix, site.getusersitepackages(), Path(__file__).parents[2])


@dataclass(frozen=True)
class Plugin:
    path: Path
    tasks: dict[str, Any]
    """Subclasses and instances of `Task`."""
    dt: Quantity
    """The ambient time step that it set, or else 1 ms."""


def _is_the_users(file: str | None) -> bool:
    if not file or not file.endswith(".py") or not Path(file).is_file():
        return False
    return not any(Path(file).resolve().is_relative_to(Path(f).resolve()) for f in _INSTALLED)


@contextmanager
def users_imports() -> Iterator[list[Path]]:
    """Load and use plugins in this block. After it, the list holds the files that they imported.

    Those modules are then forgotten, and are never cached as bytecode, so any edit is seen.
    """
    files: list[Path] = []
    modules, path, no_bytecode = set(sys.modules), sys.path[:], sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        yield files
    finally:
        sys.path[:], sys.dont_write_bytecode = path, no_bytecode
        for name in sorted(set(sys.modules) - modules):
            if _is_the_users(file := getattr(sys.modules[name], "__file__", None)):
                files.append(Path(str(file)).resolve())
                del sys.modules[name]


def load_plugin(path: Path) -> Plugin:
    """Its tasks are those that it registers, or has under a name at its top level."""
    path, outer_dt, registered = path.resolve(), environ.get_dt(), DEFAULT_REGISTRY.cognitive_tasks
    DEFAULT_REGISTRY.cognitive_tasks = {}
    sys.path.insert(0, str(path.parent))
    environ.set(dt=1)
    try:
        names = runpy.run_path(str(path), run_name=_MODULE)
        tasks, dt = DEFAULT_REGISTRY.cognitive_tasks, environ.get_dt()
    finally:
        environ.set(dt=outer_dt)
        DEFAULT_REGISTRY.cognitive_tasks = registered
    for name, value in names.items():
        is_class = inspect.isclass(value) and issubclass(value, Task)
        if isinstance(value, Task) or (is_class and not value.__module__.startswith("trialflow.")):
            tasks.setdefault(name, value)
    return Plugin(path, tasks, dt)


def explain(error: BaseException) -> str:
    """An error from a task, with the line of the user's code that it came from."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if _is_the_users(f.filename)]
    where = f"{Path(frames[-1].filename).name}, line {frames[-1].lineno}: " if frames else ""
    kind = next(c.__name__ for c in type(error).__mro__ if c.__module__ == "builtins")
    said = "; ".join([str(error), *getattr(error, "__notes__", ())])
    return f"{where}{'' if kind == 'ValueError' else kind + ': '}{' '.join(said.split())}"
