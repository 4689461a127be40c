"""Digests of settings and of code, by which finished work is recognised."""

import hashlib
import json
from collections.abc import Iterable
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
    return digest({name: [sha256(path) for path in _sources(name)] for name in modules})


def _sources(module: str) -> list[Path]:
    top, *inner = module.split(".")
    found = find_spec(top)
    for name in inner:  # given the whole name, find_spec would import the packages on the way
        found = found and PathFinder.find_spec(name, found.submodule_search_locations or [])
    if found is None or found.origin is None:
        raise ModuleNotFoundError(f"a registry entry names {module}, which cannot be found")
    origin = Path(found.origin)
    return sorted(origin.parent.rglob("*.py")) if found.submodule_search_locations else [origin]
