"""A subject's rows of `effects`: what its choices depend on."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from trialflow.analysis.arrays import Ints
from trialflow.analysis.choices import effects
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.analysis.statistics import holm
from trialflow.operations.choices.tables.columns import EFFECTS
from trialflow.operations.choices.tables.effects import (
    PREVIOUS_CHOICE,
    RARE,
    REWARD,
    REWARD_BY,
    SHIFT,
    STIMULUS,
    Row,
    effect_row,
    value_name,
    within_range,
)
from trialflow.operations.columns import typed_table

MOST_PAIRED = 4
"""Of a `by` variable with more values than this, only the first and the last are compared."""
RESULTS = ["choice", "correct", "reward", "rt"]
"""A curve may be split by these, but they follow from the choice and cannot be said to shift it."""

Coded = Mapping[str, tuple[Ints, Any]]
"""For each `by`, each trial's code and the values that the codes stand for."""


def effect_rows(trials: ChoiceTrials, by: pd.DataFrame) -> pd.DataFrame:
    """One subject's rows of `effects`. `by` has the values of each variable in its `trials`."""
    names = by.columns.drop(RESULTS, errors="ignore") if trials.stimuli else by.columns
    coded = {name: pd.factorize(by[name], sort=True) for name in names}
    is_empty = not trials.counted.any()
    rows = [] if is_empty else [*_overall(trials, coded), *_between_values(trials, coded)]
    table = within_range(typed_table(rows, EFFECTS).dropna(subset="estimate"))
    return table.assign(p_holm=holm(table["p_value"]))


def _overall(trials: ChoiceTrials, coded: Coded) -> Iterator[Row]:
    # A block that biases the choices would otherwise pass for an effect of the trial before.
    blocks = [codes for codes, _ in coded.values()] if trials.stimuli else []
    if len(trials.options) == 2:
        for name in trials.stimuli:
            yield effect_row(effects.stimulus_effect(trials, name), STIMULUS, name)
        yield effect_row(effects.previous_choice_effect(trials, blocks), PREVIOUS_CHOICE, "choice")
    if trials.success is not None:
        column = "correct" if trials.reward is None else "reward"
        yield effect_row(effects.reward_effect(trials, blocks), REWARD, column)


def _between_values(trials: ChoiceTrials, coded: Coded) -> Iterator[Row]:
    for name, (codes, values) in coded.items():
        alike = [other for key, (other, _) in coded.items() if key != name]
        for first, second in _pairs(codes[trials.counted]):
            one, other = codes == first, codes == second
            keys = name, value_name(values[first]), value_name(values[second])
            if not trials.stimuli:
                yield effect_row(effects.reward_interaction(trials, one, other), REWARD_BY, *keys)
            elif len(trials.options) == 2:
                yield effect_row(effects.shift(trials, one, other, alike), SHIFT, *keys)


def _pairs(codes: Ints) -> list[tuple[int, int]]:
    values, counts = np.unique(codes[codes >= 0], return_counts=True)
    common = values[counts >= RARE * counts.max(initial=0)].tolist()
    return [*combinations(common, 2)] if len(common) <= MOST_PAIRED else [(common[0], common[-1])]
