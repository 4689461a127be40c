"""Which phase each step of a batch is in."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def phase_codes(
    leaves: Mapping[str, Any], trials: int, steps: int
) -> tuple[NDArray[Any], list[str]]:
    """Codes [trial, step] into a list of names, from the `leaves` of a batch.

    Code 0, named "", is padding. Phases that run at once are joined, as in `left+right`.
    """
    codes, names = np.zeros((trials, steps), np.int32), [""]
    every_trial = np.arange(trials)[:, None]
    for name, bounds in sorted(leaves.items()):
        edges = np.zeros((trials, steps + 1), np.int32)
        for side, change in enumerate((1, -1)):
            np.add.at(edges, (every_trial, np.asarray(bounds)[..., side]), change)
        within = edges[:, :-1].cumsum(axis=1) > 0
        met = np.flatnonzero(np.bincount(codes[within]))
        renamed = np.zeros(len(names), np.int32)
        renamed[met] = len(names) + np.arange(len(met))
        codes[within] = renamed[codes[within]]
        names += [f"{names[code]}+{name}" if code else name for code in met]
    return codes, names
