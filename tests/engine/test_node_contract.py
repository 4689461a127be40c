"""A plugin's node is held to the interface in every frame of every run."""

import jax.numpy as jnp
import pytest

from support.targets import target
from trialflow import DEFAULT_REGISTRY, InvalidInput, evaluate, simulate
from trialflow.extend import Node, NodeSpec, Number, spec
from trialflow.specs.registry import Registry

pytestmark = pytest.mark.usefixtures("unoptimised")


@spec
class BlipParameters:
    frame: Number = 0.0
    value: Number = 0.5
    divisor: Number = 1.0


class Blip(Node):
    """Its activity is 0.5, but for one node in one frame."""

    def init(self, key):
        return jnp.zeros(())

    def step(self, state, receptors, key):
        p = self.parameters
        first = jnp.where(state == p.frame, p.value / p.divisor, 0.5)
        return state + 1, jnp.full(self.n_nodes, 0.5).at[0].set(first)

    def effectors(self, state, activity):
        return jnp.full(self.n_effectors, 0.5)


class Scalar(Blip):
    def step(self, state, receptors, key):
        return state, jnp.array(0.5)


@pytest.fixture(scope="module")
def registry():
    own = Registry(*map(DEFAULT_REGISTRY.task_spec, DEFAULT_REGISTRY.tasks()))
    for node in (Blip, Scalar):
        code = f"{__name__}:{node.__name__}"
        key = node.__name__.lower()
        own.register(NodeSpec(key=key, summary="A", implementation=code, options=BlipParameters))
    return own


@pytest.mark.parametrize("frame", [0, 59], ids=["in the warm-up", "in the last tick"])
@pytest.mark.parametrize("value", [-0.25, 1.5])
def test_activity_out_of_range_is_refused(registry, frame, value):
    condition = target("blip", parameters={"frame": frame, "value": value}, warmup=10)
    message = rf"(?s)node blip.*activity of {value} in block 1.*keep it in \[0, 1\]"
    with pytest.raises(InvalidInput, match=message):
        evaluate(condition, registry)
    with pytest.raises(InvalidInput, match=message):
        simulate(condition.composition, horizon=60, registry=registry)


@pytest.mark.parametrize("task", ["cartpole_plank_easy", "torus"])
def test_one_frame_of_a_tick_or_of_an_agent_is_enough(registry, task):
    with pytest.raises(InvalidInput, match=r"activity of 1\.25"):
        evaluate(target("blip", task, parameters={"frame": 1, "value": 1.25}), registry)


@pytest.mark.parametrize(
    ("value", "divisor", "status"),
    [(0, 1, "ok"), (1, 1, "ok"), (1, 0, "nonfinite"), (0, 0, "nonfinite")],
)
def test_the_bounds_are_allowed_and_divergence_keeps_its_row(registry, value, divisor, status):
    parameters = {"frame": 30, "value": value, "divisor": divisor}
    rows = evaluate(target("blip", parameters=parameters, warmup=10), registry)
    assert rows["status"].tolist() == [status]


def test_activity_of_another_shape_is_refused(registry):
    with pytest.raises(InvalidInput, match=r"Scalar\.step should emit one activity for each"):
        evaluate(target("scalar"), registry)
