"""Which phase each step of a batch is in."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def phase_codes(
    leaves: Mapping[str, Any], trials: int, steps: int
) -> tuple[NDArray[Any], NDArray[np.bool_], list[str]]:
    """From the `leaves` of a batch: codes [trial, step], where each pass begins, and the names.

    Code 0, named "", is padding. Phases that run at once are joined, as in `left+right`.
    """
    codes, names = np.zeros((trials, steps), np.int32), [""]
    onsets = np.zeros((trials, steps + 1), bool)
    every_trial = np.arange(trials)[:, None]
    for name, bounds in sorted(leaves.items()):
        edges = np.zeros((trials, steps + 1), np.int32)
        for side, change in enumerate((1, -1)):
            np.add.at(edges, (every_trial, np.asarray(bounds)[..., side]), change)
        onsets[every_trial, np.asarray(bounds)[..., 1]] = True  # what follows an end begins
        within = edges[:, :-1].cumsum(axis=1) > 0
        met = np.flatnonzero(np.bincount(codes[within]))
        renamed = np.zeros(len(names), np.int32)
        renamed[met] = len(names) + np.arange(len(met))
        codes[within] = renamed[codes[within]]
        names += [f"{names[code]}+{name}" if code else name for code in met]
    onsets[:, 0] = True
    return codes, (onsets[:, :-1] | (np.diff(codes, prepend=0) != 0)) & (codes > 0), names
