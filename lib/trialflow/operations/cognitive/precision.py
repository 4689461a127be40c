"""A task computes in single precision, and a file's numbers are read in double."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

DIGITS = 6
"""Those of a single-precision number that its arithmetic has left right."""


def as_written(values: NDArray[Any]) -> NDArray[np.float64]:
    """A task's numbers in double precision, so that its 0.2 is the 0.2 of a file."""
    exact = values.astype(float)
    if values.dtype.kind != "f":
        return exact
    size = np.where(np.isfinite(exact) & (exact != 0), abs(exact), 1)
    scale = 10.0 ** np.maximum(0, DIGITS - 1 - np.floor(np.log10(size)))
    return np.asarray(np.round(exact * scale) / scale + 0.0)
