"""The homeostatic reservoir with its frame in the kernel, which takes float32 on a CPU."""

import ctypes
import functools
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from trialflow.nodes.falandays import Falandays, Reservoir
from trialflow.nodes.interface import Node
from trialflow.nodes.kernel import building
from trialflow.specs.catalogue.nodes import FalandaysParameters
from trialflow.specs.faults import invalid

BLOCK, SPAN = 16, 64
_SIGN_BIT = np.int32(-(2**31))


class Blocks(NamedTuple):
    """A `Reservoir` in the layout of `frame.h`. Each array costs time in every call."""

    weights: Array
    nodes: Array
    """[3, n_nodes]: acts, targets, and the last frame's spikes without their signs."""
    depths: Array
    sources: Array
    inputs: Array
    input_weight: Array
    outputs: Array
    signs: Array | None
    is_idle: Array


def _blocked(table: Array, filler: int = 0) -> Array:
    """[rows, n_nodes] as [blocks, rows, BLOCK]."""
    table = jnp.pad(table, ((0, 0), (0, -table.shape[1] % BLOCK)), constant_values=filler)
    return table.reshape(table.shape[0], -1, BLOCK).swapaxes(0, 1)


def pack(state: Reservoir) -> Blocks:
    """Every input link has to have the same weight."""
    n = state.acts.size
    sources = _blocked(state.sources, n)
    depths = (sources < n).any(axis=2).sum(axis=1, dtype=jnp.int32)
    if state.signs is not None:
        sources |= jnp.where(state.signs[sources % n] < 0, _SIGN_BIT, 0)
    is_fed = jnp.pad(state.input_weights > 0, ((0, 0), (0, -n % SPAN)))
    return Blocks(
        weights=_blocked(state.weights),
        nodes=jnp.stack([state.acts, state.targets, abs(state.spikes[:n])]),
        depths=depths,
        sources=sources,
        inputs=jnp.packbits(is_fed, axis=1, bitorder="little"),
        input_weight=state.input_weights.max(),
        outputs=state.outputs,
        signs=state.signs,
        is_idle=jnp.bool_(False),
    )


def unpack(state: Blocks) -> Reservoir:
    """It takes NumPy's arrays as well as JAX's."""
    acts, targets, spikes = state.nodes
    xp = acts.__array_namespace__()

    def flat(table: Array) -> Array:
        return table.swapaxes(0, 1).reshape(table.shape[1], -1)[:, : acts.size]

    is_fed = xp.unpackbits(state.inputs, axis=1, count=acts.size, bitorder="little")
    return Reservoir(
        sources=flat(state.sources) & ~_SIGN_BIT,
        input_weights=state.input_weight * is_fed,
        outputs=state.outputs,
        weights=flat(state.weights),
        acts=acts,
        targets=targets,
        spikes=xp.pad(spikes if state.signs is None else spikes * state.signs, (0, 1)),
        signs=state.signs,
    )


def supported(library: Path) -> list[str]:
    """The instructions that both the library and this processor have, the fastest first."""
    loaded = ctypes.CDLL(str(library))
    return [name for name in building.INSTRUCTIONS if getattr(loaded, f"has_{name}", int)()]


@functools.cache
def _target(library: Path | None, wanted: str | None) -> str:
    """Register a frame with XLA. Its name is in compiled programs, so it says which frame."""
    if library is None:
        raise invalid(
            "this job was planned for the C++ kernel, which its machine can neither load nor "
            f"build; plan it on such a machine, or with {building.VARIABLE}=off"
        )
    names = supported(library)
    if wanted and wanted not in names:
        raise invalid(
            f"this processor lacks {wanted}; it has {', '.join(names)}", building.VARIABLE
        )
    name = wanted or names[0]
    target = f"trialflow_{library.stem}_{name}"
    jax.ffi.register_ffi_target(target, jax.ffi.pycapsule(ctypes.CDLL(str(library))[name]))
    return target


class KernelFalandays(Node[FalandaysParameters, Blocks]):
    @property
    def reference(self) -> Falandays:
        return Falandays(
            self.parameters, self.n_nodes, self.n_inputs, self.n_effectors, self.setting
        )

    def init(self, key: Array) -> Blocks:
        # Without the barrier, the compiler draws the wiring again for each table.
        return pack(jax.lax.optimization_barrier(self.reference.init(key)))

    def step(self, state: Blocks, receptors: Array, key: Array) -> tuple[Blocks, Array]:
        p, reference = self.parameters, self.reference
        rates = 1 - p.leak, p.threshold_mult, p.lrate_wmat, p.lrate_targ, p.targ_min
        rest = p.membrane_noise, p.noise_gain, p.rectify, p.learn_on, p.dale, state.is_idle
        frame = jax.ffi.ffi_call(
            _target(building.library(), building.wanted()),
            state[:2],
            input_output_aliases={0: 0, 1: 1},
            vmap_method="broadcast_all",
        )
        weights, nodes = frame(
            *state[:5],
            jnp.array([*rates, state.input_weight, *rest], jnp.float32),
            reference.sensed(receptors, key).astype(jnp.float32),
            reference.membrane_draws(key) if reference.is_noisy else jnp.zeros(0, jnp.float32),
        )
        return state._replace(weights=weights, nodes=nodes), nodes[2]

    def idled(self, state: Blocks, is_idle: Array) -> Blocks:
        return state._replace(is_idle=is_idle)

    def effectors(self, state: Blocks, activity: Array) -> Array:
        return self.reference.effectors(unpack(state), activity)

    def observe(self, state: Blocks) -> dict[str, Array]:
        return self.reference.observe(unpack(state))

    def synapses(self, state: Blocks) -> tuple[Array, Array]:
        return self.reference.synapses(unpack(state))

    def snapshot(self, state: Blocks) -> dict[str, Any]:
        return self.reference.snapshot(unpack(state))
