"""A trial's variables, and how those that a traced branch sets are merged with the rest."""

import copy
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from trialflow.cogtask.steps import is_traced, stored

_NUMBERS: Any = (Array, np.ndarray, np.generic, int, float)
_MUTABLE: Any = (np.ndarray, set)


class Variables:
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.partial: dict[str, Any] = {}
        """For a variable that only some trials of a batch have, whether this one has it."""

    def scratch_copy(self) -> "Variables":
        """One that a hook may also change in place, as by appending to a list."""
        other = Variables()
        other.values = jax.tree.map(
            lambda x: copy.copy(x) if isinstance(x, _MUTABLE) else x, self.values
        )
        other.partial = dict(self.partial)
        return other

    def merge(self, branch: "Variables", taken: Array) -> None:
        """Adopt the variables of `branch` in the trials in which it was `taken`."""
        for name, value in branch.values.items():
            had = self.partial.get(name, name in self.values)
            has = branch.partial.get(name, True)
            self.values[name] = selected(taken, value, self.values.get(name, _zeros(value)))
            if had is not has:
                self.partial[name] = jnp.where(taken, has, had)


def _zeros(value: Any) -> Any:
    return jax.tree.map(
        lambda x: np.zeros(np.shape(x), jnp.result_type(x)) if isinstance(x, _NUMBERS) else None,
        value,
    )


def selected(condition: Array, new: Any, old: Any) -> Any:
    """Raises if the two cannot be one array, after which trials are made one at a time."""

    def select(a: Any, b: Any) -> Any:
        comparable = isinstance(a, (*_MUTABLE, str)) and not is_traced(b)
        if a is b or (comparable and np.array_equal(a, b)):
            return a
        if not isinstance(a, _NUMBERS) or not isinstance(b, _NUMBERS) or np.shape(a) != np.shape(b):
            raise TypeError(f"a variable is {a!r} in some trials and {b!r} in others")
        return stored(jnp.where(condition, a, b))

    return jax.tree.map(select, new, old)
