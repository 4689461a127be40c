"""Run a user's Python file, and say where in it an error arose."""

import importlib
import runpy
import site
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.faults import invalid
from trialflow.specs.parts import NodeSpec

_MODULE = "trialflow_plugin"
_INSTALLED = (sys.prefix, sys.base_prefix, site.getusersitepackages(), Path(__file__).parents[1])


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
    """Import a plugin for good, under its file's name, and say whether it registered a node."""
    with users_imports(), _running(path) as (_, nodes):
        try:
            if (earlier := sys.modules.get(path.stem)) and _is_at(earlier, path):
                del sys.modules[path.stem]
            importlib.invalidate_caches()
            module = importlib.import_module(path.stem)
        except (Exception, SystemExit) as error:
            raise invalid(f"{path.name} cannot be run: {explain(error)}") from None
        loaded = dict(sys.modules)
    if not _is_at(module, path):
        raise invalid(f"{path.stem} is the name of another Python module too; rename the file")
    if nodes:
        sys.modules.update(loaded)
    for node in nodes:
        DEFAULT_REGISTRY.adopt(node)
    return bool(nodes)


def _is_at(module: object, path: Path) -> bool:
    return Path(getattr(module, "__file__", None) or "").resolve() == path.resolve()


def explain(error: BaseException) -> str:
    """An error from a task or control, with the line of the user's code that it came from."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if _is_the_users(f.filename)]
    where = f"{Path(frames[-1].filename).name}, line {frames[-1].lineno}: " if frames else ""
    kind = next(c.__name__ for c in type(error).__mro__ if c.__module__ == "builtins")
    said = "; ".join([str(error), *getattr(error, "__notes__", ())])
    return f"{where}{'' if kind == 'ValueError' else kind + ': '}{' '.join(said.split())}"
