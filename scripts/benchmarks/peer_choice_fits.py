"""Fit the trials in a file with PsyTrack or dynamax. It runs in the peers' environment.

It prints what own_choice_fits.py does: the log likelihood, the CPU seconds of fitting, and those
from the start of the process.
"""

import json
import sys
import time
from typing import Any

import numpy as np

EM_STEPS, MOST_EM_STEPS, LEAST_GAIN = 10, 300, 0.1
"""A start ends once a round of so many steps has gained less than this."""


def drifting(given: Any) -> tuple[float, float]:
    """From our own first sigmas, and with the weights' standard errors."""
    import psytrack

    inputs = {f"x{n}": column[:, None] for n, column in enumerate(given["inputs"].T)}
    weights = dict.fromkeys(["bias", *inputs], 1)
    hyper = {"sigInit": 16.0, "sigma": [2.0**-6] * len(weights), "sigDay": None}
    start = time.process_time()
    found = psytrack.hyperOpt(
        {"y": given["choice"] + 1, "inputs": inputs}, hyper, weights, ["sigma"]
    )
    return float(found[1]), time.process_time() - start


def glm_hmm(given: Any) -> tuple[float, float]:
    """Each start is near the fixed regression, as in Ashwood et al. (2022). It is compiled once."""
    import jax
    import jax.numpy as jnp
    from dynamax.hidden_markov_model import LogisticRegressionHMM

    states, sessions, rng = int(given["states"]), given["session"].max(), np.random.default_rng(0)
    choices = jnp.asarray(given["choice"].reshape(sessions, -1), float)
    inputs = jnp.asarray(given["inputs"].reshape(*choices.shape, -1))
    model = LogisticRegressionHMM(states, inputs.shape[-1])

    def first() -> Any:
        weights = given["fixed"] + rng.normal(0, 0.2, (states, len(given["fixed"])))
        return model.initialize(
            initial_probs=jnp.full(states, 1 / states),
            transition_matrix=jnp.asarray(0.95 * np.eye(states) + 0.05 / states),
            emission_weights=jnp.asarray(weights[:, :-1]),
            emission_biases=jnp.asarray(weights[:, -1]),
        )

    example, properties = first()
    properties.initial.probs.trainable = False

    def em_round(values: Any) -> Any:
        values, _ = model.fit_em(values, properties, choices, inputs, EM_STEPS, verbose=False)
        return values, jax.vmap(model.marginal_log_prob, (None, 0, 0))(
            values, choices, inputs
        ).sum()

    compiled = jax.jit(em_round)
    jax.block_until_ready(compiled(compiled(example)[0]))
    start, best = time.process_time(), -np.inf
    for _ in range(int(given["starts"])):
        values, height = first()[0], -np.inf
        for _ in range(MOST_EM_STEPS // EM_STEPS):
            before, (values, height) = height, compiled(values)
            if not height - before > LEAST_GAIN:
                break
        best = np.fmax(best, height)
    return float(best), time.process_time() - start


if __name__ == "__main__":
    fit = {"drifting": drifting, "glm_hmm": glm_hmm}[sys.argv[1]]
    print(json.dumps([*fit(dict(np.load(sys.argv[2]))), time.process_time()]))
