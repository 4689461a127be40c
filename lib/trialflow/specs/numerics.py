"""How trials are computed. Beside their settings and code, that is all that decides their rows."""

from typing import Literal, NamedTuple

from trialflow.specs.evaluation import Dtype
from trialflow.specs.parts import NodeSpec

Engine = Literal["kernel", "jax", "gpu"]
"""The C++ kernel on a CPU, JAX alone on a CPU, or JAX on an accelerator. They round differently."""


class Numerics(NamedTuple):
    dtype: Dtype = "float32"
    engine: Engine = "jax"

    def of(self, node: NodeSpec) -> "Numerics":
        """What runs for this node: JAX, where the kernel has no frame for it."""
        if self.engine == "kernel" and not (node.kernel and self.dtype == "float32"):
            return self._replace(engine="jax")
        return self
