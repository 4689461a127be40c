"""Recordings of populations, made by hand."""

from types import SimpleNamespace

import numpy as np

from trialflow import DEFAULT_REGISTRY
from trialflow.analysis.outputs import as_statistics

SIDE = 15


def group(x=0, y=0, heading=0, speed=0.1, alive=1, **task):
    """Channels as the engine records them. The arguments broadcast to [samples, agents]."""
    x, y, heading, speed, alive = np.broadcast_arrays(
        *map(np.atleast_2d, (x, y, heading, speed, alive))
    )
    channels = {
        "x": x % SIDE,
        "y": y % SIDE,
        "heading": heading % (2 * np.pi),
        "velocity_x": speed * np.cos(heading),
        "velocity_y": speed * np.sin(heading),
        "alive": alive,
    }
    return {name: np.float32(values) for name, values in channels.items()} | {
        "agents": x.shape[1],
        "task": SimpleNamespace(**{"space_size": SIDE, "topology": "torus"} | task),
    }


def steered(left, by=0.3, **keys):
    """A group that turns left where `left` is true, and otherwise right."""
    return group(heading=np.cumsum(np.where(left, by, -by), axis=0), **keys)


def analysed(key, channels, **options):
    """Statistics from only those channels that the analysis asks to have recorded."""
    analysis = DEFAULT_REGISTRY.analysis_spec(key)
    given = {*analysis.needed(options), *analysis.optional_channels, "agents", "task", "steps"}
    channels = {name: values for name, values in channels.items() if name in given}
    found = as_statistics(analysis.load()(channels, analysis.options(**options)))
    assert analysis.headline.keys() <= found.keys()
    return found
