"""Digests of settings and of code, by which finished work is recognised."""

import functools
import hashlib
import json
from collections.abc import Iterable
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from trialflow.records.files import sha256


def canonical(data: object) -> bytes:
    """JSON that does not depend on the order of keys."""
    return json.dumps(data, sort_keys=True, indent=1, allow_nan=False).encode()


def digest(data: object) -> str:
    return hashlib.sha256(canonical(data)).hexdigest()[:20]


def code_digest(modules: Iterable[str]) -> str:
    """The digest of modules and whole packages, read without importing them."""
    return digest({n: (_own if n.startswith("trialflow.") else _checksums)(n) for n in modules})


def _checksums(module: str) -> list[str | None]:
    return [sha256(path) for path in _sources(module)]


_own = functools.cache(_checksums)
"""A process plans once, but for each of a thousand cells."""

version = functools.cache(metadata.version)


def _sources(module: str) -> list[Path]:
    top, *inner = module.split(".")
    found = find_spec(top)
    for name in inner:  # given the whole name, find_spec would import the packages on the way
        found = found and PathFinder.find_spec(name, found.submodule_search_locations or [])
    if found is None or found.origin is None:
        raise ModuleNotFoundError(f"a registry entry names {module}, which cannot be found")
    origin = Path(found.origin)
    if not found.submodule_search_locations:
        return [origin]
    return sorted(path for path in origin.parent.rglob("*") if path.suffix in (".py", ".cpp", ".h"))
