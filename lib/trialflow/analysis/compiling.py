"""Compile, with Numba, the loops over visits or trials that are too slow in Python.

A job waits for their compilation. So such a loop uses only single numbers and is handed every
array: each of NumPy's functions would be compiled too, and take longer than the loop itself.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
"""They leave out code that would be compiled too: checks of divisors, and a way in from C."""


def compiled(function: F) -> F:
    """The function, compiled at its first call."""
    return cast(F, numba.njit(function, **_OPTIONS))


def compiled_helper(function: F) -> F:
    """For a function that only compiled ones call."""
    return cast(F, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))
