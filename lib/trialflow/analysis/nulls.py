"""Compare a measure with its values under a null hypothesis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def against_null(real: float, null: NDArray[Any], alternative: str) -> dict[str, float]:
    """The real value counts as one of the null's, so that the p-value is never 0."""
    null = null[np.isfinite(null)]
    found = {"real": real, "n_shifts": len(null)}
    if not (len(null) and np.isfinite(real)):
        return found | dict.fromkeys(("null_mean", "null_std", "ratio", "pvalue"), np.nan)
    greater, less = ((1 + np.sum(s * null >= s * real)) / (1 + len(null)) for s in (1, -1))
    sides = {"greater": greater, "less": less, "two_sided": min(1, 2 * greater, 2 * less)}
    return found | {
        "null_mean": null.mean(),
        "null_std": null.std(),
        "ratio": real / null.mean() if null.mean() else np.nan,
        "pvalue": sides[alternative],
    }
