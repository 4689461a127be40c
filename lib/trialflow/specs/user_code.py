"""A user's own code: which modules it is, and where in it an error arose."""

import site
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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


def explain(error: BaseException) -> str:
    """An error from a task or control, with the line of the user's code that it came from."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if _is_the_users(f.filename)]
    where = f"{Path(frames[-1].filename).name}, line {frames[-1].lineno}: " if frames else ""
    kind = next(c.__name__ for c in type(error).__mro__ if c.__module__ == "builtins")
    said = "; ".join([str(error), *getattr(error, "__notes__", ())])
    return f"{where}{'' if kind == 'ValueError' else kind + ': '}{' '.join(said.split())}"
