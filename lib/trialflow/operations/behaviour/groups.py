"""The tables of groups, at each stage of training. The animal is the unit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from trialflow.analysis.maze.groups import compare_means, compare_times, median_time
from trialflow.analysis.maze.visits import ALL
from trialflow.analysis.statistics import Estimate, holm, share_interval
from trialflow.operations.behaviour.columns import CERTAIN, GROUP_CONTRASTS, GROUPS
from trialflow.operations.behaviour.follow_up import Choices, Value, choices_by_block, in_common
from trialflow.operations.behaviour.histories import MODEL
from trialflow.operations.trials import typed
from trialflow.specs.seeds import derive_seed

STAGE = ["source", "protocol", "repeat"]
MEANS = ("score", "inbound_error_rate", "outbound_error_rate", "perseverative_share")
MAX_GROUPS = 12
"""More than this are described, but not compared pair by pair."""

Row = dict[str, Any]


def group_mean(blocks: pd.DataFrame, measure: str = "score") -> Estimate:
    """Of one of the `MEANS`, over some animals' rows of `rule_blocks`."""
    own = blocks.dropna(subset=measure)
    if measure == "perseverative_share":
        counts = own["choices"] - own["successes"]
    else:
        counts = own[measure.replace("error_rate", "choices").replace("score", "choices")]
    return share_interval(own[measure], len(own) / (1 / counts).sum() if len(own) else 1)


def _described(blocks: pd.DataFrame, learning: pd.DataFrame) -> Iterator[Row]:
    """Each group on all the sessions that it has. An animal that never learnt is censored."""
    keys = [*STAGE, "group"]
    for measure in MEANS:
        for key, own in blocks.dropna(subset=measure).groupby(keys, sort=False):
            mean = group_mean(own, measure)
            row = {"n": mean.n, "value": mean.mean, "ci_lower": mean.lower, "ci_upper": mean.upper}
            yield dict(zip(keys, key, strict=True)) | {"measure": measure} | row
    curves = learning[learning["variance"].notna()]
    for (*key_of_curves, series), own in curves.groupby([*keys, "series"], sort=False):
        learnt = own["learning_trial"].notna().to_numpy()
        trials = own["learning_trial"].fillna(own["trials"]).to_numpy(float)
        yield dict(zip(keys, key_of_curves, strict=True)) | {
            "measure": f"{series}_learning_trial".removeprefix(f"{ALL}_"),
            "n": len(own),
            "learnt": learnt.sum(),
            "value": median_time(trials, learnt),
        }


def _pairs(blocks: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Groups on one protocol; and, block by block, groups that were given different ones."""
    blocks = blocks[blocks["source"] != MODEL]
    if blocks["group"].nunique() > MAX_GROUPS:
        return
    for _, stage in blocks.groupby(STAGE, sort=False):
        yield from combinations((own for _, own in stage.groupby("group")), 2)
    met = {*zip(blocks["group"], blocks["protocol"], strict=True)}
    for _, block in blocks.groupby(["source", "block"], sort=False):
        for (one, own), (other, theirs) in combinations(block.groupby(["group", "protocol"]), 2):
            if not {(one[0], other[1]), (other[0], one[1])} <= met:
                yield own, theirs


def by_measure(animals: Sequence[Choices]) -> dict[str, list[Value]]:
    values = defaultdict(list)
    for each in animals:
        for measure, value in each.values():
            values[measure].append(value)
    return values


def contrast(first: Sequence[Value], second: Sequence[Value], seed: int) -> Row:
    """Two groups' sizes, difference and test, on one measure."""
    own, theirs = (np.array([each.value for each in group], float) for group in (first, second))
    sizes = {"n": len(first), "n_other": len(second)}
    if first[0].learnt is None:
        return sizes | compare_means(own, theirs, seed)
    learnt = [np.array([each.learnt for each in group]) for group in (first, second)]
    return sizes | compare_times((own, learnt[0]), (theirs, learnt[1]), seed)


def _compared(
    own: pd.DataFrame, theirs: pd.DataFrame, choices: Mapping[Any, Choices], seed: int
) -> Iterator[Row]:
    """A row for each measure that two groups' blocks both have."""

    def animals(blocks: pd.DataFrame) -> list[Choices]:
        keys = zip(blocks["source"], blocks["subject"], blocks["block"], strict=True)
        return [choices[key] for key in keys if key in choices]

    groups = [animals(own), animals(theirs)]
    if not (all(groups) and all(groups := in_common(*groups))):
        return
    labels = {key: own[key].iloc[0] for key in (*STAGE, "group")}
    labels |= {"other": theirs["group"].iloc[0], "other_protocol": theirs["protocol"].iloc[0]}
    labels["sessions"] = len({n for group in groups for e in group for n in np.unique(e.session)})
    labels["choices"] = len(groups[0][0].session)
    labels["left_out"] = len(own) + len(theirs) - sum(map(len, groups))
    first, second = map(by_measure, groups)
    if labels["protocol"] != labels["other_protocol"]:  # it has no chance to be set against
        first.pop("perseverative_share", None)
    for measure in (name for name in first if name in second):
        yield labels | {"measure": measure} | contrast(first[measure], second[measure], seed)


def _tested(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The rule blocks that have a group, and choices that can be wrong."""
    blocks = tables["rule_blocks"]
    return blocks[~(blocks["chance"] > CERTAIN)].dropna(subset="group")


def group_contrasts(tables: Mapping[str, pd.DataFrame], seed: int) -> pd.DataFrame:
    """Holm's correction is over all pairs and stages of one measure."""
    pairs = [*_pairs(_tested(tables))]
    choices, seed = choices_by_block(tables) if pairs else {}, derive_seed(seed, "groups")
    rows = (row for pair in pairs for row in _compared(*pair, choices, seed))
    contrasts = typed(rows, GROUP_CONTRASTS)
    contrasts["p_holm"] = contrasts.groupby(["source", "measure"])["p_value"].transform(holm)
    return contrasts


def group_tables(tables: Mapping[str, pd.DataFrame], seed: int) -> dict[str, pd.DataFrame]:
    """From the tables `rule_blocks`, `learning`, `sessions` and `visits`."""
    described = _described(_tested(tables), tables["learning"])
    return {"groups": typed(described, GROUPS), "group_contrasts": group_contrasts(tables, seed)}
