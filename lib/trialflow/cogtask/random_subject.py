"""A subject that ignores its task, and answers at random."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from trialflow.cogtask import threefry
from trialflow.cogtask.answers import Answer
from trialflow.cogtask.sessions import History, SessionTrial


class RandomSubject(NamedTuple):
    """It chooses evenly among the labels from `first` up to, but without, `stop`."""

    first: Any
    stop: Any
    waits: Any = False
    """Whether it ends an `any_time` phase at a random step, rather than at the first."""

    def answer(self, key: Array, trial: SessionTrial, history: History) -> Answer:
        """Its answer in one trial. `key` is its own, for the whole session."""
        which, when = map(threefry.unit_interval, threefry.words(key, 0, history.trial_index))
        choice = self.first + (which * (self.stop - self.first)).astype(jnp.int32)
        waited = (when * (trial.response[1] - trial.response[0])).astype(jnp.int32)
        return Answer(choice, 1 + jnp.where(self.waits, waited, 0))
