"""A maze under the rig's protocols. Each tick is one visit."""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from trialflow.specs.maze.simulated import MazeOptions
from trialflow.worlds.interface import Metrics, Tallies, Totals, World, winner

_NO_LIMIT = 2**31 - 1


class Walk(NamedTuple):
    place: Array
    """A row of the tables."""
    session: Array
    """From 0."""
    visits: Array
    food: Array
    """These two count within the session."""
    last: Array
    """The last visit's session and arm, from 1, its outcome and its food."""


class Maze(World[Any, Walk]):
    @functools.cached_property
    def _tables(self) -> dict[str, Any]:
        """Those of all protocols, one below the other, and what each session has."""
        options = MazeOptions(**vars(self.options))
        automata, sessions = options.automata(), options.planned()
        sizes = np.cumsum([0, *(len(each.next) for each in automata.values())])
        firsts = dict(zip(automata, sizes.tolist(), strict=False))
        names = ("outcome", "food", "open", "choices", "guided", "ended")
        return {
            name: np.concatenate([getattr(a, name) for a in automata.values()]) for name in names
        } | {
            "next": np.concatenate([each.next + firsts[key] for key, each in automata.items()]),
            "start": np.array([firsts[session.protocol] for session in sessions], np.int32),
            "visits": np.array([session.visits for session in sessions], np.int32),
            "ration": np.array(
                [min(s.protocol.food.max_total or _NO_LIMIT, _NO_LIMIT) for s in sessions], np.int32
            ),
        }

    def _at(self, name: str, *index: Array) -> Array:
        return jnp.asarray(self._tables[name]).at[index].get(mode="clip")

    def reset(self, key: Array) -> Walk:
        zero = jnp.int32(0)
        return Walk(zero, zero, zero, zero, jnp.zeros(4, jnp.int32))

    def sense(self, state: Walk, key: Array) -> Array:
        """The last arm, its food, the open doors, and whether a session is starting."""
        doors = self._at("open", state.place)
        arm = jax.nn.one_hot(state.last[1] - 1, doors.size)
        return jnp.hstack([arm, state.last[3], doors, state.visits == 0]).astype(float)

    def step(self, state: Walk, effectors: Array, key: Array) -> tuple[Walk, Tallies]:
        offered = jnp.where(self._at("choices", state.place), effectors, -1)
        return self.visit(state, winner(offered, key))

    def visit(self, state: Walk, arm: Array) -> tuple[Walk, Tallies]:
        """Go to any arm, counted from 0."""
        place, session = state.place, state.session
        outcome, following = self._at("outcome", place, arm), self._at("next", place, arm)
        food = jnp.minimum(self._at("food", place, arm), self._at("ration", session) - state.food)
        over = (state.visits + 1 >= self._at("visits", session)) | self._at("ended", following)
        is_choice = (outcome >= 0) & ~self._at("guided", place)
        is_final = session == len(self._tables["start"]) - 1
        tallies = {"choices": is_choice, "correct": is_choice & (outcome == 1)}
        tallies |= {f"final_{name}": is_final & value for name, value in tallies.items()}
        walk = Walk(
            jnp.where(over, self._at("start", session + 1), following),
            session + over,
            jnp.where(over, 0, state.visits + 1),
            jnp.where(over, 0, state.food + food),
            jnp.stack([session + 1, arm + 1, outcome, food]).astype(jnp.int32),
        )
        return walk, tallies | {"food": food}

    def done(self, state: Walk) -> Array:
        return state.session >= len(self._tables["start"])

    def metrics(self, totals: Totals, ticks: int, window: int) -> Metrics:
        def accuracy(span: str) -> float:
            choices = totals[f"{span}choices"]
            return totals[f"{span}correct"] / choices if choices else math.nan

        scores = {"accuracy": accuracy(""), "final_accuracy": accuracy("final_")}
        return scores | {"visits": ticks, "choices": totals["choices"], "food": totals["food"]}

    def observe(self, state: Walk) -> dict[str, Array]:
        return dict(zip(("session", "arm", "success", "food"), state.last, strict=True))
