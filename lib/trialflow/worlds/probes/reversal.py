"""Reversal: one unbroken session of rounds, in which the mapping from cue to answer flips once."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from trialflow.specs.catalogue import probes as options
from trialflow.worlds.interface import Metrics, Tallies, Totals, World
from trialflow.worlds.probes.decision import add, coin, decide, no_sums, pair

RECOVERY_RUN = 8


class Rounds(NamedTuple):
    round: Array
    """From 1."""
    tick: Array
    """Within the round."""
    crossed: Array
    """1 if, before the reversal, the answer is opposite the cue."""
    reversal: Array
    cue: Array
    sums: Array
    run: Array
    """Correct rounds in a row since the reversal. It stays once it reaches RECOVERY_RUN."""
    shown: Array
    """Of the last tick: the receptors, the label, and the choice if it has been made."""


def _label(state: Rounds) -> Array:
    return state.cue ^ state.crossed ^ (state.round >= state.reversal)


class ReversalAdaptation(World[options.ReversalAdaptation, Rounds]):
    def reset(self, key: Array) -> Rounds:
        sides, when = jax.random.split(key)
        (crossed, cue), (low, high) = coin(sides, (2,)), self.options.reversal_range
        reversal = jax.random.randint(when, (), low, high + 1, jnp.int32)
        zero = jnp.int32(0)
        return Rounds(zero + 1, zero, crossed, reversal, cue, no_sums(), zero, jnp.zeros(10))

    def sense(self, state: Rounds, key: Array) -> Array:
        o = self.options
        feedback = state.tick >= o.cue_ticks + o.response_ticks
        go, told = (state.tick >= o.cue_ticks) & ~feedback, feedback & (o.feedback_mode != "hidden")
        choice = decide(state.sums)[0]
        verdict = pair(choice ^ _label(state), told)
        channels = [pair(state.cue, ~feedback), go, feedback, pair(choice, told), verdict]
        return jnp.hstack(channels).astype(float)

    def step(self, state: Rounds, effectors: Array, key: Array) -> tuple[Rounds, Tallies]:
        o, receptors = self.options, self.sense(state, key)
        sums = add(state.sums, effectors, receptors[2] > 0)
        (choice, tied), label = decide(sums), _label(state)
        ends = state.tick + 1 == o.cue_ticks + o.response_ticks + o.feedback_ticks
        correct, since = choice == label, state.round - state.reversal
        counting = ends & (since >= 0) & (state.run < RECOVERY_RUN)
        run = jnp.where(counting, (state.run + 1) * correct, state.run)
        spans = {
            "before": since < 0,
            "just_before": (since < 0) & (since >= -options.ADAPTATION_ROUNDS),
            "after": (since >= 0) & (since < options.ADAPTATION_ROUNDS),
        }
        counts = spans | {f"{name}_correct": span & correct for name, span in spans.items()}
        counts |= {"tied": tied, "left": choice == 0}
        recovers = counting & (run == RECOVERY_RUN)
        tallies = {name: ends & value for name, value in counts.items()}
        tallies |= {"recovers": recovers, "recovery": recovers * (since + 1 - RECOVERY_RUN)}
        following = state._replace(
            round=state.round + ends,
            tick=jnp.where(ends, 0, state.tick + 1),
            cue=jnp.where(ends, coin(key), state.cue),
            sums=sums * ~ends,
            run=run,
            shown=jnp.hstack([receptors, label + 1, receptors[3] * (choice + 1)]),
        )
        return following, tallies

    def done(self, state: Rounds) -> Array:
        return state.round > self.options.rounds

    def metrics(self, totals: Totals, ticks: int, window: int) -> Metrics:
        rounds = int(self.options.rounds)

        def accuracy(span: str) -> float:
            return totals[f"{span}_correct"] / totals[span] if totals[span] else math.nan

        return {
            "adaptation_accuracy": accuracy("after"),
            "pre_reversal_accuracy": accuracy("before"),
            "late_pre_reversal_accuracy": accuracy("just_before"),
            "recovery_rounds": totals["recovery"] if totals["recovers"] else math.nan,
            "reversal_round": totals["before"] + 1,
            "chance_accuracy": options.CHANCE,
            "ties": totals["tied"],
            "tie_fraction": totals["tied"] / rounds,
            "left_fraction": totals["left"] / rounds,
        }

    def observe(self, state: Rounds) -> dict[str, Array]:
        shown = state.shown
        return {"receptors": shown[:8], "go": shown[2], "label": shown[8], "choice": shown[9]}
