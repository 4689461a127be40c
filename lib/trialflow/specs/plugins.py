"""Run a user's Python file, and catch what it registers."""

import importlib
import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.faults import invalid
from trialflow.specs.parts import NodeSpec
from trialflow.specs.user_code import explain, users_imports

_MODULE = "trialflow_plugin"
_adopted: dict[Path, list[str]] = {}
"""The modules that each plugin with a node has left imported."""


@contextmanager
def _running(path: Path) -> Iterator[tuple[dict[str, Any], list[NodeSpec]]]:
    """Catch what a plugin registers: its tasks and controls by name, and its nodes."""
    registry = DEFAULT_REGISTRY
    outer = registry.from_plugin, registry.held_parts
    caught: tuple[dict[str, Any], list[NodeSpec]] = {}, []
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


def adopt_parts(path: Path) -> bool:
    """Import a plugin for good, under its file's name, and say whether it registered a node.

    The user's modules that it imports become the node's helpers, so that an edit to one is noticed.
    """
    if not path.is_file():
        raise invalid(f"the plugin {path} is not there; put it back")
    for name in _adopted.pop(
        path.resolve(), [path.stem] * _is_at(sys.modules.get(path.stem), path)
    ):
        sys.modules.pop(name, None)
    with users_imports(), _running(path) as (_, nodes):
        try:
            importlib.invalidate_caches()
            module = importlib.import_module(path.stem)
        except (Exception, SystemExit) as error:
            raise invalid(f"{path.name} cannot be run: {explain(error)}") from None
        loaded = dict(sys.modules)
    if not _is_at(module, path):
        raise invalid(f"{path.stem} is the name of another Python module too; rename the file")
    if nodes:
        _adopted[path.resolve()] = own = sorted(loaded.keys() - sys.modules.keys())
        sys.modules.update(loaded)
    for node in nodes:
        DEFAULT_REGISTRY.adopt(replace(node, helpers=(*node.helpers, *own)))
    return bool(nodes)


def plugin_of(node: NodeSpec) -> Path | None:
    """The file that a job has to import to know a node; None if it is built in."""
    if node.key in DEFAULT_REGISTRY.built_in:
        return None
    name = node.modules[0]
    file = getattr(sys.modules.get(name), "__file__", None)
    if name == "__main__" or "." in name or file is None:
        raise invalid(
            f"jobs cannot import {node.key}; define and register it in a file of its own, and "
            "import that"
        )
    return Path(file)


def _is_at(module: object, path: Path) -> bool:
    return Path(getattr(module, "__file__", None) or "").resolve() == path.resolve()
