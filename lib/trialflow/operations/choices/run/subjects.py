"""A subject as a job has it: its trial table, and the arrays that models are given."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from trialflow.analysis.arrays import Flags, Floats
from trialflow.analysis.choices.outcomes import usual_option
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.operations.choices.spec.subjects import ANALYSED, OWN_COLUMNS


class Design(NamedTuple):
    """What the operation's keys say of the trial table."""

    options: Sequence[str]
    stimulus: Sequence[str]
    by: Sequence[str]
    outcome: str | None
    seed: int


@dataclass(frozen=True)
class Subject:
    """An animal, a person or a block of a condition. Nothing here depends on which."""

    source: str
    name: str
    rows: pd.DataFrame
    """The `OWN_COLUMNS` and the variables of every trial, whatever its `status`."""
    design: Design

    @functools.cached_property
    def answered(self) -> pd.DataFrame:
        """The rows of `trials`."""
        return self.rows[self.rows["choice"].notna()].reset_index(drop=True)

    @functools.cached_property
    def trials(self) -> ChoiceTrials:
        """Its answered trials, as arrays."""
        rows, design = self.answered, self.design
        choice = pd.Index(design.options).get_indexer(pd.Index(rows["choice"])).astype(np.int64)
        trials = ChoiceTrials(
            options=tuple(design.options),
            choice=choice,
            session=rows["session"].to_numpy(np.int64),
            counted=(rows["status"] == ANALYSED).to_numpy(),
            stimuli={name: rows[name].fillna(0).to_numpy(float) for name in design.stimulus},
            reward=_if_any(rows["reward"]),
            correct=_if_any(rows["correct"]),
            rt=_if_any(rows["rt"]),
            variables={name: rows[name].to_numpy() for name in rows.columns.drop([*OWN_COLUMNS])},
        )
        return self._with_outcome(trials)

    def coded_from(self, known: Flags) -> ChoiceTrials:
        """Its `trials`, with only these to show which option usually leads to each outcome."""
        return self._with_outcome(self.trials, known)

    def _with_outcome(self, trials: ChoiceTrials, known: Flags | None = None) -> ChoiceTrials:
        if not self.design.outcome or self.answered[self.design.outcome].isna().all():
            return trials
        codes = pd.factorize(self.answered[self.design.outcome])[0]
        return replace(trials, outcome=usual_option(trials.choice, codes, known))


def _if_any(column: "pd.Series[float]") -> Floats | None:
    return np.asarray(column, np.float64) if column.notna().any() else None
