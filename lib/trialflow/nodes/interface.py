"""What the engine asks of a node model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, TypeVar

from jax import Array

Parameters = TypeVar("Parameters")
State = TypeVar("State")


@dataclass(frozen=True)
class Node(ABC, Generic[Parameters, State]):
    """A network, or anything else that turns receptors into effectors.

    Methods are pure and are traced for one trial. Float parameters arrive as traced scalars, so
    that one compilation serves every value; those marked structural and all others are static.
    """

    parameters: Parameters
    n_nodes: int
    n_inputs: int
    n_effectors: int

    @abstractmethod
    def init(self, key: Array) -> State:
        """Draw the wiring and the initial state. `key` is from the `topology` stream."""

    @abstractmethod
    def step(self, state: State, receptors: Array, key: Array) -> tuple[State, Array]:
        """Run one neural frame on `receptors` [n_inputs], and emit activity [n_nodes] in [0, 1].

        `key` is from the `mechanism` stream, and new in each frame.
        """

    @abstractmethod
    def effectors(self, state: State, activity: Array) -> Array:
        """Decode activity [n_nodes] into effectors [n_effectors]."""

    def observe(self, state: State) -> dict[str, Array]:
        """The channels that can be recorded at each tick."""
        return {}

    def synapses(self, state: State) -> tuple[Array, Array]:
        """For the `weights` channel: the sources and weights of a table as in `wiring`."""
        raise NotImplementedError(f"{type(self).__name__} has no recurrent weights")
