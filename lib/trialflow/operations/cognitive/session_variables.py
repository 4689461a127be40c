"""Play sessions with random choices, to see which variables a task has and what they hold."""

import math
import warnings
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from trialflow.analysis.choices.outcomes import usual_option
from trialflow.cogtask.sessions import TaskSession
from trialflow.operations.cognitive.precision import as_written
from trialflow.operations.cognitive.side_by_side import Columns, SideBySide
from trialflow.specs.cognitive.requests import TaskRequest
from trialflow.specs.cognitive.variables import SessionVariable, SessionVariables
from trialflow.worlds.cognitive.building import build_task

SESSIONS, TRIALS = 64, 250
MOST_VALUES = 32
"""The values of a variable with more are not listed."""
CLEAR_CORRELATION = 0.2


def inspect_session_variables(
    request: TaskRequest, response_phase: str | None, first_choice: int
) -> SessionVariables:
    """The variables of sessions in which the labels from `first_choice` are chosen evenly."""
    rng, unanswered = np.random.default_rng(0), []

    def choose(_: int, shown: Columns) -> NDArray[np.int64]:
        unanswered.append(shown)
        return rng.integers(first_choice, session.n_labels, SESSIONS)

    with warnings.catch_warnings(action="ignore", category=UserWarning), jax.enable_x64(False):
        session = TaskSession(build_task(request, seed=0)[0], response_phase)
        answered = _joined([*SideBySide(session).play(SESSIONS, TRIALS, choose, rng)])
    before, is_last_due = _joined(unanswered), answered["label"] == session.n_labels - 1
    return SessionVariables(
        {
            name: _variable(values, before[name], answered["choice"], is_last_due)
            for name, values in answered.items()
            if name not in ("trial", "choice", "correct", "rt")
        }
    )


def _joined(trials: list[Columns]) -> Columns:
    return {name: as_written(np.concatenate([each[name] for each in trials])) for name in trials[0]}


def _variable(
    values: NDArray[Any], before: NDArray[Any], choice: NDArray[Any], is_last_due: NDArray[Any]
) -> SessionVariable:
    is_finite = np.isfinite(values)
    levels = np.unique(values[is_finite])
    listed = levels if len(levels) <= MOST_VALUES else levels[:0]
    usual = []
    if len(listed):
        codes = np.where(is_finite, np.searchsorted(listed, values), -1)
        of_trials = usual_option(choice.astype(np.int64), codes)
        usual = [int(of_trials[np.argmax(codes == code)]) for code in range(len(listed))]
    correlation = 0.0
    if len(levels) > 1 and np.ptp(1 * is_last_due[is_finite]):
        correlation = np.corrcoef(values[is_finite], is_last_due[is_finite])[0, 1]
    return SessionVariable(
        values=tuple(listed.tolist()),
        usual_choices=tuple(usual),
        largest=float(abs(levels).max(initial=0)),
        direction=int(math.copysign(abs(correlation) > CLEAR_CORRELATION, correlation)),
        follows_answer=not np.array_equal(values, before, equal_nan=True),
    )
