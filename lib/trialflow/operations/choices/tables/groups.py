"""The tables of groups. The animal is the unit, and no row mixes sources."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from trialflow.analysis.cohorts.groups import compare_means
from trialflow.analysis.statistics import DRAWS, Estimate, holm, share_interval, skewed_interval
from trialflow.operations.choices.spec.tasks.conditions import MODEL
from trialflow.operations.choices.tables.animals import (
    LEARNING_TRIAL,
    MODELS,
    PERFORMANCE,
    PSYCHOMETRIC,
    RT,
    SCORE,
    Animal,
    Tables,
    animals,
    comparable_scores,
    fitted_values,
)
from trialflow.operations.choices.tables.columns import GROUP_CONTRASTS, GROUPS
from trialflow.operations.cohorts.comparisons import (
    contrast,
    extent,
    in_common,
    learning_summary,
)
from trialflow.operations.cohorts.groups import MAX_GROUPS
from trialflow.operations.columns import typed_table
from trialflow.specs.seeds import derive_seed
from trialflow.specs.significance import ALPHA

RISK = {PERFORMANCE: 2, PSYCHOMETRIC: 1, MODELS: 1}
"""How the families that are tested divide the 5% risk of any false claim."""
UNEQUAL_TRAINING = 1.25
"""Fits are not tested if one group has clearly more trials than the other, by over this factor."""
TOO_FEW = "With so few animals, no difference could pass the correction by itself."
_MEASURE = ["family", "model", "measure", "by"]

Row = dict[str, Any]


def group_tables(tables: Tables, by: Sequence[str], seed: int) -> dict[str, pd.DataFrame]:
    """The tables `groups` and `group_contrasts`, from the tables of subjects."""
    found, fitted = animals(tables), fitted_values(tables, by)
    group_of = tables["sessions"].groupby(["source", "subject"])["group"].first()
    members: dict[str, dict[str, list[Animal]]] = {}
    for key, animal in found.items():
        members.setdefault(key[0], {}).setdefault(group_of[key], []).append(animal)
    described = [*_performances(tables["learning"], members), *_fitted_means(fitted)]
    members.pop(MODEL, None)  # a condition's subjects are runs of one model, and no sample
    rows: list[Row] = []
    if len({name for groups in members.values() for name in groups}) <= MAX_GROUPS:
        for source, groups in members.items():
            own = contrasts(groups, fitted[fitted["source"] == source], seed)
            rows += (row | {"source": source} for row in own)
    return {
        "groups": typed_table(described, GROUPS),
        "group_contrasts": typed_table(rows, GROUP_CONTRASTS),
    }


def _mean(mean: Estimate) -> Row:
    return {"n": mean.n, "value": mean.mean, "ci_lower": mean.lower, "ci_upper": mean.upper}


def _performances(
    learning: pd.DataFrame, members: Mapping[str, Mapping[str, Sequence[Animal]]]
) -> Iterator[Row]:
    """Each group on all the trials that it has. An animal that never learnt is censored."""
    scores = comparable_scores(learning)
    for source, groups in members.items():
        for group, own in groups.items():
            labels = {"source": source, "family": PERFORMANCE, "group": group}
            if len(rows := scores[(scores["source"] == source) & (scores["group"] == group)]):
                mean = share_interval(rows[SCORE], 1 / (1 / rows["trials"]).mean())
                yield labels | {"measure": SCORE} | _mean(mean)
            if len(tested := rows.dropna(subset="chance")):
                yield labels | {"measure": LEARNING_TRIAL} | learning_summary(tested)
            if times := [np.nanmedian(each.rt) for each in own if not np.isnan(each.rt).all()]:
                yield labels | {"measure": RT} | _mean(skewed_interval(times))


def _fitted_means(fitted: pd.DataFrame) -> Iterator[Row]:
    keys = ["source", *_MEASURE, "group"]
    for key, own in fitted.groupby(keys, sort=False, dropna=False):
        labels = dict(zip(keys, key, strict=True))
        is_share = labels["model"] == PSYCHOMETRIC and str(labels["measure"]).startswith("lapse")
        mean = skewed_interval(own["value"])
        yield labels | _mean(mean.within(0, 1) if is_share else mean)


def contrasts(groups: Mapping[str, Sequence[Animal]], fitted: pd.DataFrame, seed: int) -> list[Row]:
    """A row for each pair of one source's groups, and each measure that both have."""
    rows, seed = [], derive_seed(seed, "groups")
    for name, other in combinations(sorted(groups), 2):
        own, theirs = groups[name], groups[other]
        fits = _on_fits({name: own, other: theirs}, fitted, seed)
        for row in (*_on_shared_trials(own, theirs, seed), *fits):
            left_out = len(own) + len(theirs) - row["n"] - row["n_other"]
            rows.append(row | {"group": name, "other": other, "left_out": left_out})
    return _corrected(rows)


def _on_shared_trials(
    first: Sequence[Animal], second: Sequence[Animal], seed: int
) -> Iterator[Row]:
    if not all(groups := in_common(first, second)):
        return
    values = [[animal.values() for animal in group] for group in groups]
    for measure in (SCORE, LEARNING_TRIAL, RT):
        own, theirs = ([each[measure] for each in group if measure in each] for group in values)
        if own and theirs:
            labels = {"family": PERFORMANCE, "measure": measure}
            yield labels | extent(groups) | contrast(own, theirs, seed)


def _on_fits(
    pair: Mapping[str, Sequence[Animal]], fitted: pd.DataFrame, seed: int
) -> Iterator[Row]:
    """A fit is to all of an animal's trials, so it cannot be cut to those in common."""
    caution = _unequal_training(pair, seed) if len(fitted) else {}
    for key, rows in fitted.groupby(_MEASURE, sort=False, dropna=False):
        own, theirs = (rows["value"][rows["group"] == name].to_numpy(float) for name in pair)
        if len(own) and len(theirs):
            row = dict(zip(_MEASURE, key, strict=True)) | {"n": len(own), "n_other": len(theirs)}
            yield row | compare_means(own, theirs, seed) | caution


def _unequal_training(pair: Mapping[str, Sequence[Animal]], seed: int) -> Row:
    """What takes the place of a test of fits, if more training could explain their difference."""
    own, theirs = (np.log([len(each.session) for each in group]) for group in pair.values())
    test = compare_means(own, theirs, seed)
    if abs(test["difference"]) <= math.log(UNEQUAL_TRAINING) or test.get("p_value", 1) >= ALPHA:
        return {}
    usual = (math.exp(each.mean()) for each in (own, theirs))
    sizes = " and ".join(f"{n:,.0f} in {name}" for n, name in zip(usual, pair, strict=True))
    note = (
        f"It is not tested, since the fits are to unequal training: the usual trials are {sizes}. "
        "Make them alike with `where` or `exclude`."
    )
    return {"p_value": math.nan, "note": note}


def _corrected(rows: Sequence[Row]) -> list[Row]:
    """One source's contrasts, with a `p_holm` that allows for all the others.

    Holm's correction is over each family's pairs and measures, at its share of the `RISK`.
    """
    families: dict[str, list[int]] = {}
    for position, row in enumerate(rows):
        if not math.isnan(row.get("p_value", math.nan)):
            families.setdefault(row["family"], []).append(position)
    result = [*rows]
    for family, positions in families.items():
        factor = sum(RISK[each] for each in families) / RISK[family]
        p_values = np.minimum(1, factor * holm([rows[n]["p_value"] for n in positions]))
        for position, p_holm in zip(positions, p_values, strict=True):
            least = factor * len(positions) * _least_p_value(rows[position])
            note = TOO_FEW if min(least, p_holm) >= ALPHA else None
            result[position] = rows[position] | {"p_holm": p_holm, "note": note}
    return result


def _least_p_value(row: Row) -> float:
    """That of a permutation test of two groups which do not overlap."""
    extremes = 2 if row["n"] == row["n_other"] else 1
    return max(extremes / math.comb(row["n"] + row["n_other"], row["n"]), 1 / (DRAWS + 1))
