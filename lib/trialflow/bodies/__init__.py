"""Bodies: sensors, actuators, dynamics and physiology, read from a file and run in pure JAX."""

from trialflow.bodies.body import Body, component_state, materialize_embodiment
from trialflow.specs.bodies.catalogue import component_info, components, readiness
from trialflow.specs.bodies.design import ComponentConfig, EmbodimentConfig
from trialflow.specs.files.embodiment import (
    canonical_embodiment_toml,
    read_embodiment_config,
    write_embodiment_config,
)

__all__ = [
    "Body",
    "ComponentConfig",
    "EmbodimentConfig",
    "canonical_embodiment_toml",
    "component_info",
    "component_state",
    "components",
    "materialize_embodiment",
    "read_embodiment_config",
    "readiness",
    "write_embodiment_config",
]
