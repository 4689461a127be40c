"""What each animal of a group gives to a comparison: its trials, and its fitted parameters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from trialflow.analysis.arrays import Floats, Ints
from trialflow.analysis.choices.scores import CORRECT, in_steps
from trialflow.operations.choices.spec.subjects import ANALYSED
from trialflow.operations.choices.tables.columns import CURVE_PARAMETERS
from trialflow.operations.choices.tables.effects import value_name
from trialflow.operations.cohorts.comparisons import (
    LearningTrials,
    Value,
    learning_value,
    session_ordinals,
)

SCORE, LEARNING_TRIAL, RT = "score", "learning_trial", "rt"
PERFORMANCE, PSYCHOMETRIC, MODELS = "performance", "psychometric", "models"
"""The families of measures."""
_ANIMAL = ["source", "subject"]

Tables = Mapping[str, pd.DataFrame]


@dataclass(frozen=True)
class Animal:
    """One animal's analysed trials. What it lacks is NaN."""

    session: Ints
    """Counted from 1, with any that were excluded."""
    success: Floats
    chance: Floats
    """As under its learning curve."""
    rt: Floats
    learnt: LearningTrials | None = None

    def only(self, kept: Any) -> Self:
        """The trials that `kept`, a mask or a slice, picks out."""
        arrays = ("session", "success", "chance", "rt")
        return replace(self, **{key: getattr(self, key)[kept] for key in arrays})

    def values(self) -> dict[str, Value]:
        """Each measure of performance that these trials have."""
        scored, values = ~np.isnan(self.success), {}
        if scored.any():
            values[SCORE] = Value(self.success[scored].mean())
        if not np.isnan(chance := self.chance[scored]).all():
            values[LEARNING_TRIAL] = learning_value(self.success[scored] > 0, chance, self.learnt)
        if len(times := self.rt[~np.isnan(self.rt)]):
            values[RT] = Value(float(np.median(times)))
        return values


def comparable_scores(learning: pd.DataFrame) -> pd.DataFrame:
    """The grouped animals' rows of `learning`, less mere reward rates beside accuracies."""
    rows = learning.dropna(subset="group")
    has_accuracy = (rows["scored_by"] == CORRECT).groupby(rows["source"]).transform("any")
    return rows[
        ~has_accuracy.astype(bool) | (rows["scored_by"] == CORRECT) | rows["chance"].notna()
    ]


def animals(tables: Tables) -> dict[Any, Animal]:
    """Each grouped animal that has trials, by source and subject."""
    sessions = session_ordinals(tables["sessions"].assign(block=1))
    ordinals = sessions[[*_ANIMAL, "session", "ordinal"]]
    trials = tables["trials"]
    is_used = (trials["status"] == ANALYSED) & trials["group"].notna()
    trials = trials.loc[is_used, [*_ANIMAL, "session", "correct", "reward", "rt"]].merge(ordinals)
    learning = comparable_scores(tables["learning"]).set_index(_ANIMAL).to_dict("index")
    curves = dict([*tables["learning_curves"].groupby(_ANIMAL)])
    return {
        key: _animal(rows, learning.get(key), curves.get(key))
        for key, rows in trials.groupby(_ANIMAL, sort=False)
    }


def _animal(rows: pd.DataFrame, learning: Any, curve: pd.DataFrame | None) -> Animal:
    success, chance, learnt = np.full(len(rows), np.nan), np.full(len(rows), np.nan), None
    if learning and curve is not None:
        outcome = rows[learning["scored_by"]].to_numpy(float, na_value=np.nan)
        scored = ~np.isnan(outcome)
        success[scored] = outcome[scored] > 0
        numbers = np.arange(scored.sum()) + 1
        chance[scored] = in_steps(np.interp(numbers, curve["trial"], curve["chance"]))
        if pd.notna(learning[LEARNING_TRIAL]):
            learnt = LearningTrials(*(int(learning[key]) for key in LearningTrials._fields))
    return Animal(
        rows["ordinal"].to_numpy(np.int64), success, chance, rows["rt"].to_numpy(), learnt
    )


def fitted_values(tables: Tables, by: Sequence[str]) -> pd.DataFrame:
    """A row for each grouped animal's `value` of each parameter that means the same in all.

    Those of hidden states do not, since one animal's second state need not be another's.
    """
    parameters = tables["parameters"].rename(columns={"parameter": "measure"})
    parameters = parameters[parameters["state"].isna()].assign(family=MODELS)
    is_curve, curves = parameters["model"] == PSYCHOMETRIC, tables[PSYCHOMETRIC]
    parameters.loc[is_curve, "family"] = PSYCHOMETRIC
    if not by:  # the model of that name is then the same fit
        parameters = parameters[~is_curve]
    who = [*_ANIMAL, "group"]
    curves = curves[[*who, *CURVE_PARAMETERS]].assign(by=np.array([*_levels(curves, by)], object))
    curves = curves.melt([*who, "by"], var_name="measure")
    curves = curves.assign(family=PSYCHOMETRIC, model=PSYCHOMETRIC)
    values: pd.DataFrame = pd.concat([curves, parameters], ignore_index=True)[curves.columns]
    is_finite = np.isfinite(values["value"].to_numpy(float))
    return values[values["group"].notna() & is_finite]


def _levels(table: pd.DataFrame, by: Sequence[str]) -> Iterator[str | None]:
    """Each row's values of `by`, in words."""
    for row in table.reindex(columns=[*by]).to_numpy(object):
        shown = ("missing" if pd.isna(value) else value_name(value) for value in row)
        yield ", ".join(map("{} = {}".format, by, shown)) or None
