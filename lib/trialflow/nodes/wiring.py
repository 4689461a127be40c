"""Random wiring, as tables of in-neighbours.

A table `sources` [slots, n_nodes] lists in column j the nodes that project to j, in rising order,
and then n_nodes in every slot left over. Time and memory thus grow with synapses, not with nodes
squared. The node axis is last because that is the one that vectorises.

Draws are made in float32 whatever the precision, so that a seed gives one network in both.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

OVERFLOW_PROBABILITY = 1e-6
"""At most this fraction of networks have a node with more afferents than slots, and lose those."""

REWIRING_PROBABILITY = 0.1


def coin(key: Array, probability: float | Array, shape: tuple[int, ...]) -> Array:
    return jax.random.uniform(key, shape, jnp.float32) < jnp.float32(probability)


def normal(key: Array, shape: tuple[int, ...]) -> Array:
    return jax.random.normal(key, shape, jnp.float32).astype(float)


def choose(key: Array, options: int, shape: tuple[int, ...]) -> Array:
    return jax.random.randint(key, shape, 0, options, jnp.int32)


def binomial_bound(draws: int, probability: float, n_nodes: int) -> int:
    """A count that none of `n_nodes` binomial variables exceeds, but for OVERFLOW_PROBABILITY."""
    if draws == 0 or probability in (0, 1):
        return round(draws * probability)
    counts = np.arange(draws)
    steps = np.log((draws - counts) / (counts + 1)) + math.log(probability / (1 - probability))
    mass = np.exp(draws * math.log1p(-probability) + np.append(0, np.cumsum(steps)))
    at_least = np.cumsum(mass[::-1])[::-1]
    return int(np.count_nonzero(at_least > OVERFLOW_PROBABILITY / n_nodes)) - 1


def bernoulli_sources(key: Array, n_nodes: int, link_p: float) -> Array:
    """Independent links and no self-links, drawn by the geometric gaps between them."""
    slots = binomial_bound(n_nodes - 1, link_p, n_nodes)
    if slots == 0:
        return jnp.full((1, n_nodes), n_nodes, jnp.int32)
    uniform = jax.random.uniform(key, (slots, n_nodes), jnp.float32)
    scale = 0.0 if link_p == 1 else 1 / math.log1p(-link_p)
    skipped = jnp.minimum(jnp.log1p(-uniform) * scale, n_nodes).astype(jnp.int32)

    def next_source(rank: Array, gap: Array) -> tuple[Array, Array]:
        rank = jnp.minimum(rank + 1 + gap, n_nodes - 1)
        return rank, rank

    # A rank counts only the other nodes, so it steps over the receiver itself.
    _, ranks = lax.scan(next_source, jnp.full(n_nodes, -1, jnp.int32), skipped)
    return ranks + (ranks >= jnp.arange(n_nodes)).astype(jnp.int32)


def watts_strogatz_sources(key: Array, n_nodes: int, link_p: float) -> Array:
    """A ring in which each node projects to the next k, after a tenth of the links have moved."""
    degree = min(round(n_nodes * link_p), n_nodes - 1)
    free = n_nodes - 1 - degree
    if degree == 0 or free == 0:
        return bernoulli_sources(key, n_nodes, float(degree > 0))
    nodes = jnp.arange(n_nodes, dtype=jnp.int32)
    move_key, rank_key = jax.random.split(key)
    moves = coin(move_key, REWIRING_PROBABILITY, (degree, n_nodes))
    ranks = choose(rank_key, free, (degree, n_nodes))

    def rewire(link: int, receivers: Array) -> Array:
        moved = _free_node(ranks[link], jnp.vstack([receivers, nodes]))
        return receivers.at[link].set(jnp.where(moves[link], moved, receivers[link]))

    ring = (nodes + jnp.arange(1, degree + 1, dtype=jnp.int32)[:, None]) % n_nodes
    receivers = lax.fori_loop(0, degree, rewire, ring)
    # A node keeps at most its ring afferents, and gains moved links from the `free` others.
    gained = binomial_bound(free, min(1.0, REWIRING_PROBABILITY * degree / free), n_nodes)
    return _by_receiver(receivers, degree + gained)


def _free_node(rank: Array, taken: Array) -> Array:
    """For each column of `taken`, the node that has `rank` untaken nodes below it."""

    def refine(guesses: tuple[Array, Array]) -> tuple[Array, Array]:
        return guesses[1], rank + jnp.sum(taken <= guesses[1], axis=0, dtype=jnp.int32)

    return lax.while_loop(lambda pair: jnp.any(pair[0] != pair[1]), refine, (rank - 1, rank))[1]


def _by_receiver(receivers: Array, slots: int) -> Array:
    """Turn a table of out-neighbours [degree, n_nodes] into one of in-neighbours."""
    degree, n_nodes = receivers.shape
    flat = receivers.T.ravel()
    order = jnp.argsort(flat, stable=True)
    receiver = flat[order]
    slot = jnp.arange(flat.size) - jnp.searchsorted(receiver, receiver)
    table = jnp.full((slots, n_nodes), n_nodes, jnp.int32)
    return table.at[slot, receiver].set((order // degree).astype(jnp.int32), mode="drop")


def distinct(key: Array, options: int, count: int, columns: int) -> Array:
    """[count, columns]: in each column, a uniform sample without replacement, in random order."""
    ranks = jax.random.randint(
        key, (count, columns), 0, options - jnp.arange(count, dtype=jnp.int32)[:, None], jnp.int32
    )

    def take(row: int, taken: Array) -> Array:
        return taken.at[row].set(_free_node(ranks[row], taken))

    empty = jnp.full((count, columns), options, jnp.int32)
    return lax.fori_loop(0, count, take, empty) if count else empty


def arrivals(spikes: Array, sources: Array) -> Array:
    """What each slot of a table hears. `spikes` ends with the 0 that unused slots read."""
    return spikes.at[sources].get(mode="promise_in_bounds", wrap_negative_indices=False)


def as_matrix(sources: Any, weights: Any) -> Any:
    """A table of NumPy arrays as a sparse matrix [source, receiver]. A weight of 0 stays in it.

    The tables of several agents become the blocks of its diagonal.
    """
    from scipy.sparse import block_diag, coo_array  # slow to import, and seldom needed

    if sources.ndim > 2:
        return block_diag([*map(as_matrix, sources, weights)])
    n_nodes = sources.shape[1]
    used = sources < n_nodes
    return coo_array((weights[used], (sources[used], used.nonzero()[1])), (n_nodes, n_nodes))


def fill_empty_columns(key: Array, mask: Array, needy: Array | bool = True) -> Array:
    """Give each column of `mask` that is empty and `needy` one uniformly chosen entry."""
    rows, columns = mask.shape
    chosen = jnp.arange(rows)[:, None] == choose(key, rows, (columns,))
    return mask | (chosen & (needy & ~mask.any(axis=0))[None, :])


def pool(members: Array, activity: Array) -> Array:
    """The mean activity of each row of `members` [n_effectors, n_nodes]; 0 for an empty row."""
    return members @ activity / jnp.maximum(members.sum(axis=1), 1)
