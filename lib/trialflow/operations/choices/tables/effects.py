"""The kinds of effect on choices, and the table `group_effects` of their means in each group."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from trialflow.analysis.choices import effects
from trialflow.analysis.statistics import holm
from trialflow.operations.choices.tables.columns import EFFECT_KEYS, GROUP_EFFECTS
from trialflow.operations.columns import typed_table

STIMULUS, PREVIOUS_CHOICE, REWARD = "stimulus", "previous_choice", "reward"
SHIFT, REWARD_BY = "shift", "reward_by"
FEWEST_SUBJECTS = 3
"""Fewer are described one by one, and get no mean."""
RARE = 0.05
"""A value with less than this share of the commonest one's trials is not compared or drawn."""

Row = dict[str, Any]


def value_name(value: object) -> str:
    """A value of a `by` variable as text, which is the same in single and double precision."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        return f"{number:.0f}" if number.is_integer() else f"{number:.6g}"
    return str(value)


def within_range(table: pd.DataFrame) -> pd.DataFrame:
    """Two shares differ by at most 1, and two such differences by at most 2."""
    most = np.where(table["effect"] == REWARD_BY, 2.0, 1.0)
    names = "estimate", "ci_lower", "ci_upper"
    return table.assign(**{name: table[name].clip(-most, most) for name in names})


def effect_row(effect: effects.Effect, *keys: str) -> Row:
    """An effect's numbers, after as many of the `EFFECT_KEYS` as it has."""
    numbers = ("n", "estimate", "ci_lower", "ci_upper", "p_value")
    return dict(zip(EFFECT_KEYS, keys, strict=False)) | dict(zip(numbers, effect, strict=True))


def group_effects(table: pd.DataFrame) -> pd.DataFrame:
    """The table `group_effects`, from `effects`. Subjects without a group count as one group."""
    keys = ["source", "group", *EFFECT_KEYS]
    rows = (
        effect_row(effects.over_subjects(own["estimate"].to_numpy()))
        | dict(zip(keys, key, strict=True))
        for key, own in table.dropna(subset="p_value").groupby(keys, sort=False, dropna=False)
        if len(own) >= FEWEST_SUBJECTS
    )
    means = within_range(typed_table(rows, GROUP_EFFECTS))
    tests = means.groupby(["source", "group"], dropna=False)["p_value"]
    return means.assign(p_holm=tests.transform(holm))
