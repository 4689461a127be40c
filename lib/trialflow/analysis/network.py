"""Measures of a network's inner state."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from trialflow.specs.parts import NoOptions


def node_target_error(channels: Mapping[str, Any], options: NoOptions) -> dict[str, Any]:
    """|activation − target|: for every node and tick, averaged over nodes, and at the end."""
    error = np.abs(np.subtract(channels["acts"], channels["targets"], dtype=float))
    return {
        "per_node_error": error,
        "mean_over_nodes": error.mean(axis=1),
        "final_distribution": error[-1],
    }


def spectral_radius(channels: Mapping[str, Any], options: NoOptions) -> dict[str, Any]:
    """The largest eigenvalue modulus of each weight snapshot; `rho` is that of the last."""
    radii = [
        np.abs(np.linalg.eigvals(w.toarray().astype(float))).max() for w in channels["weights"]
    ]
    return {"rho": radii[-1], "series": np.array(radii)}
