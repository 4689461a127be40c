"""A leaky rate network and a GRU (Cho et al. 2014), each with a linear read-out.

Weights are [to, from]. A GRU's three blocks are stacked, in the order of `GRU_BLOCKS`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from trialflow.specs.cognitive.train import Network

Weights = dict[str, Array]

GRU_BLOCKS = ("update", "reset", "candidate")
INPUT_GAIN = OUTPUT_GAIN = 0.3
RATE_SELF_WEIGHT, RATE_GAIN = 0.8, 0.2


@dataclass(frozen=True)
class Recurrent:
    spec: Network
    dt_ms: float

    def first_weights(self, seed: int, inputs: int, outputs: int, longest: int) -> Weights:
        """Both kinds start with a long memory, without which no gradient crosses a delay."""
        random, units = np.random.default_rng(seed), self.spec.units
        rows = self.spec.blocks * units

        def normal(to: int, sources: int) -> NDArray[np.float64]:
            return random.normal(0, sources**-0.5, (to, sources))

        recurrent, bias = normal(rows, units), np.zeros(rows)
        if self.spec.kind == "gru":  # time scales from one step up to the `longest` trial
            bias[:units] = -np.log(random.uniform(1, longest, units))
        else:
            recurrent = RATE_SELF_WEIGHT * np.eye(units) + RATE_GAIN * recurrent
        weights = {
            "input": INPUT_GAIN * normal(rows, inputs),
            "recurrent": recurrent,
            "bias": bias,
            "output": OUTPUT_GAIN * normal(outputs, units),
            "output_bias": np.zeros(outputs),
        }
        return {name: jnp.asarray(value, jnp.float32) for name, value in weights.items()}

    def run(self, weights: Weights, inputs: Array) -> tuple[Array, Array]:
        """The states and the outputs that inputs give. All are [step, trial, channel]."""
        recurrent = weights["recurrent"].T

        def advance(state: Array, drive: Array) -> tuple[Array, Array]:
            state = self._next(state, drive, state @ recurrent)
            return state, state

        start = jnp.zeros((inputs.shape[1], self.spec.units), jnp.float32)
        states = jax.lax.scan(advance, start, inputs @ weights["input"].T + weights["bias"])[1]
        return states, states @ weights["output"].T + weights["output_bias"]

    def _next(self, state: Array, drive: Array, feedback: Array) -> Array:
        if self.spec.kind == "rate":
            assert self.spec.tau is not None
            activation = jnp.tanh if self.spec.activation == "tanh" else jax.nn.relu
            return state + self.dt_ms / self.spec.tau * (activation(drive + feedback) - state)
        drives, feedbacks = jnp.split(drive, 3, axis=1), jnp.split(feedback, 3, axis=1)
        update, reset = (jax.nn.sigmoid(drives[gate] + feedbacks[gate]) for gate in range(2))
        return state + update * (jnp.tanh(drives[2] + reset * feedbacks[2]) - state)

    def matrices(self, weights: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
        """Each weight as a matrix of its own, with a GRU's blocks apart and biases as columns."""
        matrices = {}
        for name in ("input", "recurrent", "bias", "output", "output_bias"):
            matrix = np.asarray(weights[name]).reshape(len(weights[name]), -1)
            if self.spec.kind == "gru" and not name.startswith("output"):
                blocks = zip(GRU_BLOCKS, np.split(matrix, 3), strict=True)
                matrices |= {f"{block}_{name}": rows for block, rows in blocks}
            else:
                matrices[name] = matrix
        return matrices
