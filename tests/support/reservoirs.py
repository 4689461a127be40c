"""Between dense matrices [source, receiver] and the tables that reservoirs use."""

import jax.numpy as jnp
import numpy as np

from trialflow.nodes.falandays import Reservoir


def reservoir(mask, weights, input_weights, output_mask):
    n = len(mask)
    sources = np.sort(np.where(mask, np.arange(n)[:, None], n), axis=0)
    padded = np.vstack([weights, np.zeros(n)])
    return Reservoir(
        sources=jnp.asarray(sources, jnp.int32),
        input_weights=jnp.asarray(input_weights, float),
        outputs=jnp.asarray(output_mask, float).T,
        weights=jnp.asarray(np.take_along_axis(padded, sources, axis=0)),
        acts=jnp.zeros(n),
        targets=jnp.ones(n),
        spikes=jnp.zeros(n + 1),
    )


def dense(sources, values=1.0):
    """Adds up, so that a link listed twice shows."""
    sources = np.asarray(sources)
    n = sources.shape[1]
    matrix = np.zeros((n + 1, n))
    np.add.at(matrix, (sources, np.arange(n)[None, :]), np.asarray(values))
    return matrix[:n]
