"""Compare a measure with its values under a null hypothesis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialflow.analysis.statistics import tail_p


def against_null(real: float, null: NDArray[Any], alternative: str) -> dict[str, float]:
    null = null[np.isfinite(null)]
    found = {"real": real, "n_shifts": len(null)}
    if not (len(null) and np.isfinite(real)):
        return found | dict.fromkeys(("null_mean", "null_std", "ratio", "pvalue"), np.nan)
    greater, less = tail_p(real, null), tail_p(-real, -null)
    sides = {"greater": greater, "less": less, "two_sided": min(1, 2 * greater, 2 * less)}
    return found | {
        "null_mean": null.mean(),
        "null_std": null.std(),
        "ratio": real / null.mean() if null.mean() else np.nan,
        "pvalue": sides[alternative],
    }
