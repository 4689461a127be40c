"""Random bits from a key and a position, by Threefry-2x32 (Salmon et al. 2011).

JAX has the same function, but on a CPU it runs the rounds as a loop over whole arrays. Written out,
they become one vectorised pass, which is also several times quicker to compile.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = np.uint32(0x1BD11BDA)


def _rounds(key0: Array, key1: Array, x: Any, y: Any) -> tuple[Array, Array]:
    schedule = (key0, key1, key0 ^ key1 ^ _PARITY)
    x, y = x + key0, y + key1
    for group in range(1, 6):
        for bits in _ROTATIONS[(group - 1) % 2]:
            x = x + y
            y = (y << bits | y >> (32 - bits)) ^ x
        x, y = x + schedule[group % 3], y + schedule[(group + 1) % 3] + np.uint32(group)
    return x, y


@jax.jit
def words(key: Array, first: Any, second: Any) -> tuple[Array, Array]:
    """Two random uint32 words for each pair of counters."""
    counters = (jnp.asarray(counter).astype(jnp.uint32) for counter in (first, second))
    # Without the barriers, the compiler repeats the rounds for each use of a word.
    x, y = map(lax.optimization_barrier, _rounds(key[0], key[1], *counters))
    return x, y


@jax.jit
def subkey(key: Array, first: Any, second: Any) -> Array:
    return jnp.stack(words(key, first, second), axis=-1)


def unit_interval(word: Array) -> Array:
    """Uniform on [0, 1), in float32."""
    return (word >> 8).astype(jnp.int32).astype(jnp.float32) * 2.0**-24


def gaussian(first: Array, second: Array) -> Array:
    """A standard normal from two words, by Box and Muller's transform."""
    uniform = ((first >> 1).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-31
    angle = math.pi * (unit_interval(second) - 0.5)
    # Within ±π/2 the series is exact to float32, and half again as fast as the library's sine.
    series: Any = 0.0
    for order in range(11, 0, -2):
        series = 1 / math.factorial(order) - series * angle**2
    return jnp.sqrt(-2 * jnp.log(uniform)) * angle * series  # type: ignore[no-any-return]


def noise_field(keys: Array, steps: range, width: int) -> Array:
    """Standard normals [steps, keys, width], each of which depends only on its key and position."""
    # Trials and channels share the inner axis, since a few channels alone would not vectorise.
    channels = jnp.tile(jnp.arange(width, dtype=jnp.uint32), len(keys))
    lanes = lax.optimization_barrier((*jnp.repeat(keys.T, width, axis=1), channels))
    key0, key1, channels = (lane[None, :] for lane in lanes)
    times = jnp.arange(steps.start, steps.stop, dtype=jnp.uint32)[:, None]
    flat: Array = lax.optimization_barrier(gaussian(*_rounds(key0, key1, times, channels)))
    return flat.reshape(len(steps), len(keys), width)
