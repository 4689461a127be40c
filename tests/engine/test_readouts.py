import jax
import jax.numpy as jnp
import pytest

from trialflow.engine.readouts import run_frames
from trialflow.nodes.interface import Node


class Echo(Node):
    def init(self, key):
        return ()

    def step(self, state, receptors, key):
        return state, receptors

    def effectors(self, state, activity):
        return activity


FRAMES = [[1, 0], [1, 0], [0, 0.25], [0, 0.25], [0.5, 0.75]]


@pytest.mark.parametrize(
    ("readout", "frames", "expected"),
    [
        ("mean", FRAMES, [0.5, 0.25]),
        ("instant", FRAMES, [0.5, 0.75]),
        ("voting", FRAMES, [0, 1]),
        ("summed", FRAMES, [1, 0]),
        ("voting", [[0, 1], [0, 0]], [1, 0]),  # a silent frame votes for the first, which wins ties
        ("summed", [[0, 1], [1, 0]], [1, 0]),
    ],
)
def test_readout(readout, frames, expected):
    receptors = jnp.array(frames, float)
    _, activity, effectors, _ = run_frames(
        Echo(None, 2, 2, 2), (), receptors, jax.random.key(0), len(frames), readout
    )
    assert effectors.tolist() == pytest.approx(expected)
    assert activity.tolist() == pytest.approx(receptors.mean(axis=0).tolist())
