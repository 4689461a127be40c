"""A GRU over a subject's trials, and its gradient through time.

It has the equations of `nodes.recurrent_kinds.Gru`. With a few units and thousands of steps, a
plain loop is many times as fast as JAX's, and serves sessions of any length with one compilation.
"""

import math

from trialflow.analysis.arrays import Flags, Floats
from trialflow.analysis.compiling import compiled

GATES = 3
"""The update gate, the reset gate and the candidate, in that order along a drive."""


@compiled
def forward(
    drives: Floats, recurrent: Floats, starts: Flags, before: Floats, gates: Floats, states: Floats
) -> None:
    """Fill in each trial's state `before` its step and after it, both [trial, unit].

    `drives` is [trial, gate × unit]. `gates` gets the gates, and then the candidates' feedback.
    """
    units = states.shape[1]
    for t in range(states.shape[0]):
        for i in range(units):
            before[t, i] = 0.0 if starts[t] else states[t - 1, i]
        for i in range(units):
            update, reset, feedback = drives[t, i], drives[t, units + i], 0.0
            for j in range(units):
                update += recurrent[i, j] * before[t, j]
                reset += recurrent[units + i, j] * before[t, j]
                feedback += recurrent[2 * units + i, j] * before[t, j]
            update, reset = 1 / (1 + math.exp(-update)), 1 / (1 + math.exp(-reset))
            candidate = 2 / (1 + math.exp(-2 * (drives[t, 2 * units + i] + reset * feedback))) - 1
            gates[t, i], gates[t, units + i] = update, reset
            gates[t, 2 * units + i], gates[t, 3 * units + i] = candidate, feedback
            states[t, i] = before[t, i] + update * (candidate - before[t, i])


@compiled
def backward(
    recurrent: Floats,
    starts: Flags,
    before: Floats,
    gates: Floats,
    by_state: Floats,
    by_drive: Floats,
    by_recurrent: Floats,
) -> None:
    """Fill in a loss's gradient in the drives, and add up that in the recurrent weights.

    `by_state` is its gradient through each trial's own prediction, and is overwritten.
    """
    units = before.shape[1]
    for t in range(before.shape[0] - 1, -1, -1):
        for i in range(units):
            update, reset = gates[t, i], gates[t, units + i]
            candidate, feedback = gates[t, 2 * units + i], gates[t, 3 * units + i]
            by_candidate = by_state[t, i] * update * (1 - candidate * candidate)
            by_update = by_state[t, i] * (candidate - before[t, i]) * update * (1 - update)
            by_reset = by_candidate * feedback * reset * (1 - reset)
            by_drive[t, i], by_drive[t, units + i] = by_update, by_reset
            by_drive[t, 2 * units + i] = by_candidate
            if starts[t]:
                continue
            by_state[t - 1, i] += by_state[t, i] * (1 - update)
            for j in range(units):
                by_recurrent[i, j] += by_update * before[t, j]
                by_recurrent[units + i, j] += by_reset * before[t, j]
                by_recurrent[2 * units + i, j] += by_candidate * reset * before[t, j]
                by_state[t - 1, j] += (
                    by_update * recurrent[i, j]
                    + by_reset * recurrent[units + i, j]
                    + by_candidate * reset * recurrent[2 * units + i, j]
                )
