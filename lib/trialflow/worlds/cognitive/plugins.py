"""Find the cognitive tasks of a user's Python file."""

import inspect
import runpy
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trialflow.cogtask import Task, environ
from trialflow.cogtask.units import Quantity
from trialflow.specs.catalogue import DEFAULT_REGISTRY

_MODULE = "trialflow_plugin"


@dataclass(frozen=True)
class Plugin:
    path: Path
    tasks: dict[str, Any]
    """Subclasses and instances of `Task`."""
    dt: Quantity
    """The ambient time step that it set, or else 1 ms."""
    files: list[Path]
    """It, and the files beside it that it imports."""


def load_plugin(path: Path) -> Plugin:
    """Its tasks are those that it registers, or defines under a name at its top level."""
    folder, outer_dt = path.resolve().parent, environ.get_dt()
    modules, registered = set(sys.modules), DEFAULT_REGISTRY.cognitive_tasks
    DEFAULT_REGISTRY.cognitive_tasks = {}
    sys.path.insert(0, str(folder))
    environ.set(dt=1)
    try:
        names = runpy.run_path(str(folder / path.name), run_name=_MODULE)
        tasks, dt = DEFAULT_REGISTRY.cognitive_tasks, environ.get_dt()
    finally:
        environ.set(dt=outer_dt)
        sys.path.remove(str(folder))
        DEFAULT_REGISTRY.cognitive_tasks = registered
        own = _forget_modules(set(sys.modules) - modules, folder)
    for name, value in names.items():
        is_class = inspect.isclass(value) and issubclass(value, Task)
        if isinstance(value, Task) or (is_class and value.__module__ in (_MODULE, *own)):
            tasks.setdefault(name, value)
    return Plugin(path, tasks, dt, [folder / path.name, *own.values()])


def _forget_modules(names: set[str], folder: Path) -> dict[str, Path]:
    """Drop the modules that came from `folder`, so that the next load sees any edit to them."""
    own = {}
    for name in names:
        file, top = getattr(sys.modules[name], "__file__", None), folder / name.partition(".")[0]
        if file and (Path(file) == top.with_suffix(".py") or Path(file).is_relative_to(top)):
            own[name] = Path(file)
            del sys.modules[name]
    return own


def explain(error: BaseException, plugins: list[Path]) -> str:
    """An error from a task, with the line of the user's file that it came from."""
    files = {plugin.resolve(): plugin.name for plugin in plugins}
    frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename) in files]
    where = f"{files[Path(frames[-1].filename)]}, line {frames[-1].lineno}: " if frames else ""
    said = "; ".join([str(error), *getattr(error, "__notes__", ())])
    kind = (
        ""
        if type(error) is ValueError
        else f"{type(error).__name__.replace('UnknownKey', 'KeyError')}: "
    )
    return f"{where}{kind}{' '.join(said.split())}"
