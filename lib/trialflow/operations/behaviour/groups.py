"""The tables of groups, at each stage of training. The animal is the unit."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import pandas as pd

from trialflow.analysis.maze.groups import compare_means, compare_times, median_time
from trialflow.analysis.statistics import holm, t_interval
from trialflow.operations.behaviour.columns import CERTAIN, GROUP_CONTRASTS, GROUPS
from trialflow.operations.behaviour.histories import MODEL
from trialflow.operations.trials import typed
from trialflow.specs.maze.automaton import ALL
from trialflow.specs.seeds import derive_seed

STAGE = ["source", "protocol", "repeat"]
MEANS = ("score", "inbound_error_rate", "outbound_error_rate", "perseverative_share")
MAX_GROUPS = 12
"""More than this are described, but not compared pair by pair."""


def _values(blocks: pd.DataFrame, learning: pd.DataFrame) -> pd.DataFrame:
    """A row for each animal and measure. One that never learnt has its number of trials."""
    keys, blocks = [*STAGE, "block", "group"], blocks[~(blocks["chance"] > CERTAIN)]
    means = blocks.melt(keys, [*MEANS], "measure").dropna(subset="value")
    curves = learning[learning["variance"].notna()]
    times = curves[keys].assign(
        measure=(curves["series"] + "_learning_trial").str.removeprefix(f"{ALL}_"),
        value=curves["learning_trial"].fillna(curves["trials"]).astype(float),
        learnt=curves["learning_trial"].notna(),
    )
    return pd.concat([means, times], ignore_index=True).dropna(subset="group")


def _sample(own: pd.DataFrame) -> tuple[Any, Any]:
    return own["value"].to_numpy(), own["learnt"].to_numpy(bool)


def _described(own: pd.DataFrame) -> dict[str, Any]:
    if own["learnt"].notna().all():
        return {"n": len(own), "learnt": own["learnt"].sum(), "value": median_time(*_sample(own))}
    mean = t_interval(own["value"])
    return {"n": mean.n, "value": mean.mean, "ci_lower": mean.lower, "ci_upper": mean.upper}


def _contrast(own: pd.DataFrame, theirs: pd.DataFrame, seed: int) -> dict[str, Any]:
    if own["learnt"].notna().all():
        row = compare_times(_sample(own), _sample(theirs), seed)
    else:
        row = compare_means(own["value"].to_numpy(), theirs["value"].to_numpy(), seed)
    others = {"other": theirs["group"].iloc[0], "other_protocol": theirs["protocol"].iloc[0]}
    labels = {key: own[key].iloc[0] for key in (*STAGE, "measure", "group")}
    return labels | others | {"n": len(own), "n_other": len(theirs)} | row


def _pairs(values: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Groups on one protocol; and, block by block, groups that were given different ones."""
    values = values[values["source"] != MODEL]
    if values["group"].nunique() > MAX_GROUPS:
        return
    for _, stage in values.groupby([*STAGE, "measure"], sort=False):
        yield from combinations((own for _, own in stage.groupby("group")), 2)
    met = {*zip(values["group"], values["protocol"], strict=True)}
    for _, block in values.groupby(["source", "block", "measure"], sort=False):
        for (one, own), (other, theirs) in combinations(block.groupby(["group", "protocol"]), 2):
            if not {(one[0], other[1]), (other[0], one[1])} <= met:
                yield own, theirs


def group_tables(
    blocks: pd.DataFrame, learning: pd.DataFrame, seed: int
) -> dict[str, pd.DataFrame]:
    """Holm's correction is over all pairs and stages of one measure."""
    values, keys = _values(blocks, learning), [*STAGE, "measure", "group"]
    described = (
        dict(zip(keys, key, strict=True)) | _described(own)
        for key, own in values.groupby(keys, sort=False)
    )
    compared = (_contrast(*pair, derive_seed(seed, "groups")) for pair in _pairs(values))
    contrasts = typed(compared, GROUP_CONTRASTS)
    contrasts["p_holm"] = contrasts.groupby(["source", "measure"])["p_value"].transform(holm)
    return {"groups": typed(described, GROUPS), "group_contrasts": contrasts}
