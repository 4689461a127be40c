"""Play many sessions of a task at once, with choices that are made in Python."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from trialflow.cogtask.answers import Answer
from trialflow.cogtask.sessions import History, TaskSession
from trialflow.operations.cognitive.choices import choice_columns
from trialflow.specs.faults import invalid
from trialflow.worlds.cognitive.session_log import SessionLog

Columns = Mapping[str, NDArray[Any]]
"""Those of the table `choices`, with a value for each session."""


class SideBySide:
    """A task's sessions, a trial at a time. A subject answers at the first step that it can."""

    def __init__(self, session: TaskSession) -> None:
        self._session, self._log = session, SessionLog(session, 1)
        self._start = jax.jit(jax.vmap(session.start))
        self._step = jax.jit(jax.vmap(self._trial))

    def _trial(self, key: Array, history: History, choice: Array) -> tuple[Array, History]:
        answer = Answer(choice, np.int32(1)) if self._session.is_any_time else Answer(choice)
        trial = self._session.trial(key, history, answer)
        return self._log.row(trial), trial.history

    def play(
        self,
        sessions: int,
        trials: int,
        choose: Callable[[int, Columns], NDArray[np.int64]],
        rng: np.random.Generator,
    ) -> Iterator[Columns]:
        """Yield each trial once it is answered. Raises `InvalidInput` if any has broken a rule.

        `choose` is given a trial's index, and that trial as it would go without an answer. It
        returns a label for each session.
        """
        width = 1 << (sessions - 1).bit_length()  # so that few programs are ever compiled
        keys = jax.device_put(rng.integers(2**32, size=(width, 2), dtype=np.uint32))
        history, unanswered = self._start(keys), np.zeros(width, np.int32)

        def columns(rows: Array) -> Columns:
            return choice_columns(self._log.unpacked(np.asarray(rows)[:sessions]))

        for index in range(trials):
            labels = choose(index, columns(self._step(keys, history, unanswered)[0]))
            rows, history = self._step(keys, history, np.resize(labels, width).astype(np.int32))
            yield columns(rows)
        try:
            self._session.check(np.asarray(history.broken_rule)[:sessions])
        except ValueError as error:
            raise invalid(str(error), "task") from None
