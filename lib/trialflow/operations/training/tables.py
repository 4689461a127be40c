"""Scores over seeds. Of several networks the seed is the unit, and of a single one the trial."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trialflow.analysis.statistics import t_interval, wilson_interval
from trialflow.operations.datasets.tables import balance
from trialflow.operations.trials import typed

MAX_CHOICES = 16
CHOICE = "choice"

_SCORE = {
    "unit": "str",
    "n": "int64",
    **dict.fromkeys(("score", "ci_lower", "ci_upper"), "float64"),
}
_PERFORMANCE = {"task": "str", "step": "int64", "measure": "str", **_SCORE, "chance": "float64"}
_PSYCHOMETRIC = {
    "task": "str",
    "variable": "str",
    "value": "float64",
    "trials": "int64",
    "measure": "str",
    "choice": "Int64",
    **_SCORE,
}


def _estimate(scores: NDArray[Any], measure: str) -> dict[str, Any]:
    """From scores [seed, trial]."""
    is_share = measure != "r2"
    if len(scores) > 1:
        unit, e = "seed", t_interval(scores.mean(axis=1))
    else:
        unit, e = "trial", (wilson_interval if is_share else t_interval)(scores[0])
    lower, upper = np.clip([e.lower, e.upper], 0 if is_share else -np.inf, 1)
    return {"unit": unit, "n": e.n, "score": e.mean, "ci_lower": lower, "ci_upper": upper}


def performance(learning: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for _, seeds in learning.groupby(["task", "step"], sort=False):
        row: dict[Any, Any] = seeds.iloc[0].to_dict() | {"unit": "trial"}
        if len(seeds) > 1:
            row |= _estimate(seeds[["score"]].to_numpy(), row["measure"])
        rows.append(row)
    return typed(rows, _PERFORMANCE)


def psychometric(trials: pd.DataFrame, variables: dict[str, list[str]]) -> pd.DataFrame:
    """`trials` holds one seed after another, each with the same trials."""
    rows = [
        {"task": task} | row
        for task, names in variables.items()
        for row in _curves(trials[trials["task"] == task], names)
    ]
    return typed(rows, _PSYCHOMETRIC)


def _curves(trials: pd.DataFrame, variables: list[str]) -> Iterator[dict[str, Any]]:
    def by_seed(column: str) -> NDArray[Any]:
        return trials[column].to_numpy().reshape(trials["seed"].nunique(), -1)

    is_class = CHOICE in trials and trials[CHOICE].notna().all()
    curves: list[tuple[str, Any, Any]] = [
        ("accuracy" if is_class else "r2", None, by_seed("score"))
    ]
    if is_class and len(labels := np.union1d(trials["target"], trials[CHOICE])) <= MAX_CHOICES:
        curves += [(CHOICE, int(label), by_seed(CHOICE) == label) for label in labels]
    for name in variables:
        for value, within in _levels(name, by_seed(name)[0]):
            place = {"variable": name, "value": value, "trials": within.sum()}
            for measure, label, scores in curves:
                what = {"measure": measure, "choice": label}
                yield place | what | _estimate(scores[:, within], measure)


def _levels(name: str, values: NDArray[Any]) -> Iterator[tuple[float, NDArray[np.bool_]]]:
    """Each value of a variable, or the middle of each bin if it has many, with its trials."""
    bins = balance(name, values)
    lows = bins["low"].to_numpy().astype(values.dtype)
    places = np.where(np.isfinite(values), np.searchsorted(lows, values, "right") - 1, -1)
    for place, middle in enumerate((bins["low"] + bins["high"]) / 2 if len(bins) > 1 else ()):
        if (within := places == place).any():
            yield middle, within
