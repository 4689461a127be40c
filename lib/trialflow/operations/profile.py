"""The tables of a profile: each trial's analyses, and their means over blocks."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from trialflow.analysis.outputs import describe
from trialflow.analysis.statistics import block_values, t_interval
from trialflow.operations.columns import ANALYSIS
from trialflow.operations.trials import Gathered, Trials, stored_tables, trial_tables, typed
from trialflow.records.spool import Spool
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.plans.profile import ProfileSection
from trialflow.specs.schema import to_data

MEAN_COLUMNS = {
    "condition": "str",
    "analysis": "str",
    "statistic": "str",
    "n": "int64",
    **dict.fromkeys(("mean", "std", "ci_lower", "ci_upper"), "float64"),
}


def gather(
    id: str, section: ProfileSection, conditions: Mapping[str, Trials], spool: Spool
) -> Gathered:
    trials = conditions[section.target]
    keys = section.analyses or ()
    analyses = _long_form(trials, keys)
    by_statistic = analyses.groupby(["analysis", "statistic"], sort=False)
    means = typed(_means(trials, analyses), MEAN_COLUMNS)
    channels = list(section.measures(trials.target).channels(DEFAULT_REGISTRY))
    summary = {
        "plan": id,
        "condition": section.target,
        "blocks": trials.target.evaluation.blocks,
        "trials": len(trials.frame),
        "analyses": list(keys),
        "record_channels": channels,
        "raw_score_mean": trials.frame["raw_score"].mean(),
        "normalized_score_mean": trials.frame["normalized_score"].mean(),
        "analysis_statistics": [_described(rows) for _, rows in by_statistic],
    }
    spool.add(trial_tables([trials]))
    tables = {"analyses": trials.labelled(analyses), "means": means}
    tables |= stored_tables([trials])
    return Gathered(tables, summary, to_data(section) | {"record_channels": channels})


def _long_form(trials: Trials, keys: tuple[str, ...]) -> pd.DataFrame:
    """One row for each trial and statistic. A trial that diverged has its rows, without values.

    The statistics of a whole block stand under trial 0.
    """
    places = trials.frame[["block", "trial"]]
    blocks = places[places["trial"] == 1].assign(trial=0)
    units = {k: blocks if DEFAULT_REGISTRY.analysis_spec(k).combination else places for k in keys}
    parts = [
        units[key].assign(analysis=key, statistic=str(name), value=values)
        for key in keys
        for name, values in trials.measures(f"{ANALYSIS}{key}:").items()
    ]
    empty = places.iloc[:0].assign(analysis="", statistic="", value=0.0)
    return pd.concat([empty, *parts]).sort_index(kind="stable").reset_index(drop=True)


def _described(rows: pd.DataFrame) -> dict[str, Any]:
    values = describe(rows["value"])
    counts = {"n_trials": values.pop("n"), "n_finite": values.pop("finite_n")}
    return {name: rows[name].iloc[0] for name in ("analysis", "statistic")} | counts | values


def _means(trials: Trials, analyses: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Block-level intervals. The score and the rate stand under the analysis `trial`."""
    aggregate = trials.target.evaluation.aggregate
    blocks = {
        ("trial", "raw_score"): block_values(trials.frame, "raw_score", aggregate),
        ("trial", "rate_mean"): block_values(trials.frame, "rate_mean", "mean"),
    }
    for (analysis, statistic), rows in analyses.groupby(["analysis", "statistic"], sort=False):
        blocks[str(analysis), str(statistic)] = block_values(rows, "value", "mean")
    for (analysis, statistic), values in blocks.items():
        estimate = t_interval(values)
        yield {
            "condition": trials.target.id,
            "analysis": analysis,
            "statistic": statistic,
            "n": estimate.n,
            "mean": estimate.mean,
            "std": estimate.std,
            "ci_lower": estimate.lower,
            "ci_upper": estimate.upper,
        }
