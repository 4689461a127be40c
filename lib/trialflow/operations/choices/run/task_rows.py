"""A cognitive task's trials as rows of the trial table."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trialflow.operations.choices.run.subjects import Design
from trialflow.operations.choices.spec.statuses import statuses
from trialflow.operations.choices.spec.subjects import OVERALL_TRIAL
from trialflow.operations.choices.spec.tasks.columns import TaskColumns
from trialflow.operations.cognitive.precision import as_written
from trialflow.user_tables import cells

Played = Mapping[str, NDArray[Any]]
"""The columns of a simulation's table `choices`, from `session` on."""


def numbers(played: Played, name: str, columns: TaskColumns) -> NDArray[np.float64]:
    """One of the task's variables, in the task's own codes."""
    if name in columns.signed:
        size, side, positive = columns.signed[name]
        values = as_written(played[size])
        return np.where(as_written(played[side]) == positive, values, -values) + 0.0
    return as_written(played[name if name in played else name.removeprefix("variable_")])


def variable(played: Played, name: str, columns: TaskColumns) -> NDArray[Any]:
    """One of the task's variables, as the files have it. A missing text is empty."""
    values, recoded = numbers(played, name, columns), dict(columns.recoded.get(name, ()))
    if not (recoded or name in columns.texts):
        return values
    levels, places = np.unique(values, return_inverse=True)
    theirs: list[Any] = [recoded.get(level, level) for level in levels.tolist()]
    if name in columns.texts:
        return np.array([x if isinstance(x, str) else _text(x) for x in theirs], object)[places]
    return np.array(theirs, float)[places]


def _text(number: float | None) -> str:
    return "" if number is None or math.isnan(number) else cells.as_text(number)


def trial_rows(played: Played, columns: TaskColumns, design: Design) -> pd.DataFrame:
    """The `OWN_COLUMNS` and the variables of every trial."""
    names = np.array([""] * columns.first_label + [*design.options, ""], object)
    choice = names.take(played["choice"], mode="clip")
    is_scored = (choice != "") & columns.has_labels
    table = {
        "session": played["session"],
        "trial": played["trial"],
        "choice": choice,
        "reward": as_written(played["reward"]),
        "correct": np.where(is_scored, played["correct"], np.nan),
        "rt": played["rt"] / 1_000,
    } | {name: variable(played, name, columns) for name in columns.variables}
    plain = {name: values.tolist() for name, values in table.items()}
    plain.setdefault(OVERALL_TRIAL, [*range(1, len(choice) + 1)])
    rows = pd.DataFrame(table).replace("", None)
    rows.insert(2, "status", statuses(plain, design.options, design.stimulus, columns.where))
    return rows.astype(dict.fromkeys(("choice", *columns.texts), "str"))
