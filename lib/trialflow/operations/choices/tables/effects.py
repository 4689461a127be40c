"""The tables of what choices depend on: each subject's `effects`, and their means in each group."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from trialflow.analysis.arrays import Ints
from trialflow.analysis.choices import effects
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.analysis.statistics import holm
from trialflow.operations.columns import of_type, typed_table

STIMULUS, PREVIOUS_CHOICE, REWARD = "stimulus", "previous_choice", "reward"
SHIFT, REWARD_BY = "shift", "reward_by"
KEYS = ("effect", "variable", "value", "other")
"""The columns that say which effect a row is of."""
EFFECTS = (
    of_type("str", *KEYS)
    | {"n": "int64"}
    | of_type("float64", "estimate", "ci_lower", "ci_upper", "p_value", "p_holm")
)
GROUP_EFFECTS = of_type("str", "source", "group") | EFFECTS
FEWEST_SUBJECTS = 3
"""Fewer are described one by one, and get no mean."""
MOST_PAIRED = 4
"""Of a `by` variable with more values than this, only the first and the last are compared."""
RARE = 0.05
"""A value with less than this share of the commonest one's trials is not compared or drawn."""
RESULTS = ["choice", "correct", "reward", "rt"]
"""A curve may be split by these, but they follow from the choice and cannot be said to shift it."""

Row = dict[str, Any]
Coded = Mapping[str, tuple[Ints, Any]]
"""For each `by`, each trial's code and the values that the codes stand for."""


def value_name(value: object) -> str:
    """A value of a `by` variable as text, which is the same in single and double precision."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        return f"{number:.0f}" if number.is_integer() else f"{number:.6g}"
    return str(value)


def effect_rows(trials: ChoiceTrials, by: pd.DataFrame) -> pd.DataFrame:
    """One subject's rows of `effects`. `by` has the values of each variable in its `trials`."""
    names = by.columns.drop(RESULTS, errors="ignore") if trials.stimuli else by.columns
    coded = {name: pd.factorize(by[name], sort=True) for name in names}
    is_empty = not trials.counted.any()
    rows = [] if is_empty else [*_overall(trials, coded), *_between_values(trials, coded)]
    table = _within_range(typed_table(rows, EFFECTS).dropna(subset="estimate"))
    return table.assign(p_holm=holm(table["p_value"]))


def _within_range(table: pd.DataFrame) -> pd.DataFrame:
    """Two shares differ by at most 1, and two such differences by at most 2."""
    most = np.where(table["effect"] == REWARD_BY, 2.0, 1.0)
    names = "estimate", "ci_lower", "ci_upper"
    return table.assign(**{name: table[name].clip(-most, most) for name in names})


def _row(effect: effects.Effect, *keys: str) -> Row:
    numbers = ("n", "estimate", "ci_lower", "ci_upper", "p_value")
    return dict(zip(KEYS, keys, strict=False)) | dict(zip(numbers, effect, strict=True))


def _overall(trials: ChoiceTrials, coded: Coded) -> Iterator[Row]:
    # A block that biases the choices would otherwise pass for an effect of the trial before.
    # That trial's value is taken, since this one's may be a result of the choice.
    blocks = [np.roll(codes, 1) for codes, _ in coded.values()] if trials.stimuli else []
    if len(trials.options) == 2:
        for name in trials.stimuli:
            yield _row(effects.stimulus_effect(trials, name), STIMULUS, name)
        yield _row(effects.previous_choice_effect(trials, blocks), PREVIOUS_CHOICE, "choice")
    if trials.success is not None:
        column = "correct" if trials.reward is None else "reward"
        yield _row(effects.reward_effect(trials, blocks), REWARD, column)


def _between_values(trials: ChoiceTrials, coded: Coded) -> Iterator[Row]:
    for name, (codes, values) in coded.items():
        alike = [other for key, (other, _) in coded.items() if key != name]
        for first, second in _pairs(codes[trials.counted]):
            one, other = codes == first, codes == second
            keys = name, value_name(values[first]), value_name(values[second])
            if not trials.stimuli:
                yield _row(effects.reward_interaction(trials, one, other), REWARD_BY, *keys)
            elif len(trials.options) == 2:
                yield _row(effects.shift(trials, one, other, alike), SHIFT, *keys)


def _pairs(codes: Ints) -> list[tuple[int, int]]:
    values, counts = np.unique(codes[codes >= 0], return_counts=True)
    common = values[counts >= RARE * counts.max(initial=0)].tolist()
    return [*combinations(common, 2)] if len(common) <= MOST_PAIRED else [(common[0], common[-1])]


def group_effects(table: pd.DataFrame) -> pd.DataFrame:
    """The table `group_effects`, from `effects`. Subjects without a group count as one group."""
    keys = ["source", "group", *KEYS]
    rows = (
        _row(effects.over_subjects(own["estimate"].to_numpy())) | dict(zip(keys, key, strict=True))
        for key, own in table.dropna(subset="p_value").groupby(keys, sort=False, dropna=False)
        if len(own) >= FEWEST_SUBJECTS
    )
    means = _within_range(typed_table(rows, GROUP_EFFECTS))
    tests = means.groupby(["source", "group"], dropna=False)["p_value"]
    return means.assign(p_holm=tests.transform(holm))
