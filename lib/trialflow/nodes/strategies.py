"""Oracles and shortcuts for the capacity probes. They see the receptors, and nothing else.

A pair of channels is one signal: −1 for left, +1 for right, and 0 while neither is on.
"""

from abc import abstractmethod
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from trialflow.nodes.interface import Node
from trialflow.specs.parts import NoOptions

XOR, EVIDENCE, CONTEXT = "delayed_xor", "evidence_accumulation", "context_integration"
ORDER, REVERSAL = "temporal_order", "reversal_adaptation"


class Memory(NamedTuple):
    """Each is by signal. In reversal, the signals are the cue, the mapping, and being told."""

    now: Array
    first: Array
    last: Array
    total: Array
    """Up to the go signal."""
    onsets: Array


class Strategy(Node[NoOptions, Memory]):
    @abstractmethod
    def answer(self, memory: Memory) -> Array | float:
        """Right if it is above 0, and otherwise left."""

    def init(self, key: Array) -> Memory:
        return Memory(*jnp.zeros((5, 3)))

    def step(self, state: Memory, receptors: Array, key: Array) -> tuple[Memory, Array]:
        if self.setting.task == REVERSAL:
            left, right, go, told, chose_left, chose_right, correct, wrong = receptors
            mapping = (chose_right - chose_left) * (correct - wrong) * state.last[0]
            now = jnp.stack([right - left, mapping, told])
        else:
            pairs, go = receptors[: (self.n_inputs - 1) // 2 * 2].reshape(-1, 2), receptors[-1]
            now = jnp.pad(pairs[:, 1] - pairs[:, 0], (0, 3 - len(pairs)))
        memory = Memory(
            now,
            jnp.where(state.first == 0, now, state.first),
            jnp.where(now == 0, state.last, now),
            state.total + now * (1 - go),
            state.onsets + ((now != 0) & (state.now == 0)),
        )
        return memory, jnp.zeros(self.n_nodes)

    def effectors(self, state: Memory, activity: Array) -> Array:
        right = jnp.asarray(self.answer(state) > 0)
        return jnp.stack([~right, right]).astype(float)

    def attended(self, memory: Memory, signals: Array) -> Array:
        """The stream that the context names, or the only signal there is."""
        if self.setting.task != CONTEXT:
            return signals[0]
        return jnp.where(memory.first[0] > 0, signals[2], signals[1])


def _mapped(cue: Array, mapping: Array) -> Array:
    return cue * jnp.where(mapping < 0, -1, 1)


class Oracle(Strategy):
    def answer(self, memory: Memory) -> Array:
        task = self.setting.task
        if task == REVERSAL:
            return _mapped(memory.last[0], memory.last[1])
        if task in (EVIDENCE, CONTEXT):
            return self.attended(memory, memory.total)
        return -memory.first[0] * memory.first[1] if task == XOR else memory.first[0]


class Memoryless(Oracle):
    def answer(self, memory: Memory) -> Array:
        return super().answer(memory._replace(first=memory.now))


class ConstantLeft(Strategy):
    def answer(self, memory: Memory) -> float:
        return -1


class ConstantRight(Strategy):
    def answer(self, memory: Memory) -> float:
        return 1


class Last(Strategy):
    def answer(self, memory: Memory) -> Array | float:
        if self.setting.task == ORDER:
            return 0  # the terminal symbol has no side
        return memory.last[1] if self.setting.task == XOR else self.attended(memory, memory.last)


class First(Strategy):
    def answer(self, memory: Memory) -> Array:
        return self.attended(memory, memory.first)


class Energy(Strategy):
    def answer(self, memory: Memory) -> Array:
        return memory.total[0]


Bag = Energy


class ContextBlind(Strategy):
    def answer(self, memory: Memory) -> Array:
        return memory.total[1]


class Irrelevant(Strategy):
    def answer(self, memory: Memory) -> Array:
        return self.attended(memory, memory.total[jnp.array([0, 2, 1])])


class LastSymbol(Strategy):
    def answer(self, memory: Memory) -> Array:
        return -memory.last[0]


class FixedMapping(Strategy):
    def answer(self, memory: Memory) -> Array:
        return memory.last[0]


class Clock(Strategy):
    def answer(self, memory: Memory) -> Array:
        flipped = memory.onsets[2] + 1 >= self.setting.options.reversal_range[0]
        return _mapped(memory.last[0], memory.first[1]) * jnp.where(flipped, -1, 1)
