"""Run a user's Python file, and catch what it registers."""

import importlib
import runpy
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from trialflow.sequence import SequenceControl
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.faults import invalid
from trialflow.specs.parts import Named, Part
from trialflow.specs.registry import Entry
from trialflow.specs.user_code import explain, users_imports

_MODULE = "trialflow_plugin"
_adopted: dict[Path, list[str]] = {}
"""The modules that each plugin with parts has left imported."""


@contextmanager
def _running(path: Path) -> Iterator[tuple[dict[str, Any], list[Entry]]]:
    """Catch what a plugin registers: cognitive tasks and controls by name, and other entries."""
    registry = DEFAULT_REGISTRY
    outer = registry.from_plugin, registry.held_parts
    caught: tuple[dict[str, Any], list[Entry]] = {}, []
    registry.from_plugin, registry.held_parts = caught
    sys.path.insert(0, str(path.resolve().parent))
    try:
        yield caught
    finally:
        registry.from_plugin, registry.held_parts = outer


def run_plugin(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The tasks and controls that a file registers, and what it has at its top level, by name."""
    with _running(path) as (registered, _):
        return registered, runpy.run_path(str(path.resolve()), run_name=_MODULE)


def controls_in(path: Path) -> dict[str, type[SequenceControl]]:
    """The controls of the user's own that a file registers, defines or imports, by name."""
    registered, names = run_plugin(path)
    return {
        key: value
        for key, value in (names | registered).items()
        if isinstance(value, type)
        and issubclass(value, SequenceControl)
        and not value.__module__.startswith("trialflow.")
    }


def adopt_parts(path: Path) -> list[Entry]:
    """Import a plugin for good, under its file's name, and return the entries that it registered.

    The user's modules that it imports become each part's helpers, so that any edit is noticed.
    """
    if not path.is_file():
        raise invalid(f"the plugin {path} is not there; put it back")
    for name in _adopted.pop(
        path.resolve(), [path.stem] * _is_at(sys.modules.get(path.stem), path)
    ):
        sys.modules.pop(name, None)
    with users_imports(), _running(path) as (_, held):
        try:
            importlib.invalidate_caches()
            module = importlib.import_module(path.stem)
        except (Exception, SystemExit) as error:
            raise invalid(f"{path.name} cannot be run: {explain(error)}") from None
        loaded = dict(sys.modules)
    if not _is_at(module, path):
        raise invalid(f"{path.stem} is the name of another Python module too; rename the file")
    for part in (entry for entry in held if isinstance(entry, Part)):
        home, _, name = part.implementation.partition(":")
        if home in loaded and not hasattr(loaded[home], name.partition(".")[0]):
            raise invalid(f"{home} has no {name}; correct the `implementation` of {part.key}")
    if held:
        _adopted[path.resolve()] = own = sorted(loaded.keys() - sys.modules.keys())
        sys.modules.update(loaded)
    entries = [replace(e, helpers=(*e.helpers, *own)) if isinstance(e, Part) else e for e in held]
    for entry in entries:
        DEFAULT_REGISTRY.adopt(entry)
    return entries


def foreign(named: Iterable[Named]) -> list[Named]:
    """Those that are not built in."""
    return [(kind, key) for kind, key in named if key not in DEFAULT_REGISTRY.built_in(kind)]


def plugin_of(part: Part) -> Path:
    """The file that a job has to import to know a part that is not built in."""
    name = part.modules[0]
    file = getattr(sys.modules.get(name), "__file__", None)
    if name == "__main__" or "." in name or file is None:
        raise invalid(
            f"jobs cannot import {part.key}; define and register it in a file of its own, and "
            "import that"
        )
    return Path(file)


def _is_at(module: object, path: Path) -> bool:
    return Path(getattr(module, "__file__", None) or "").resolve() == path.resolve()
