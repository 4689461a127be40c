"""The tables of an atlas: a benchmark with a case for each cell, beside what bounds its scores."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from trialflow.analysis.statistics import Estimate, t_interval, wilson_interval
from trialflow.operations import benchmark
from trialflow.operations.columns import METRIC
from trialflow.operations.trials import Gathered, Trials, stored_tables, trial_tables, typed
from trialflow.specs.catalogue.analysis_options import POINTS
from trialflow.specs.catalogue.cells import ProbePreset
from trialflow.specs.catalogue.probes import CHANCE
from trialflow.specs.plans.atlas import AtlasSection
from trialflow.specs.schema import to_data

_METRICS = ("tie_fraction", "left_fraction", "pre_reversal_accuracy", "late_pre_reversal_accuracy")
_ENDS = ("accuracy", "ci_lower", "ci_upper")
COLUMNS = {
    **dict.fromkeys(("condition", "family", "cell", "inference_unit"), "str"),
    **dict.fromkeys(("n", "blocks", "trials", "nonfinite_trials"), "int64"),
    **{f"{name}_{end}": "float64" for name in ("native", *POINTS) for end in _ENDS},
    **dict.fromkeys(
        ("response_p_value", *_METRICS, "distinct_trials", "chance", "oracle"), "float64"
    ),
    "shortcut": "str",
    "shortcut_accuracy": "float64",
}


def gather(id: str, section: AtlasSection, conditions: Mapping[str, Trials]) -> Gathered:
    runs: list[Trials] = []
    rows, contrasts = [], []
    for cell in section.chosen():
        members = {}
        for name in section.conditions:
            trials = conditions[section.run_name(name, cell)]
            labels = {"case": cell.id, "cell": cell.id}
            members[name] = replace(trials, target=replace(trials.target, id=name), labels=labels)
        runs += members.values()
        rows += [_row(cell, trials) for trials in members.values()]
        contrasts += benchmark.compare(members, section.baseline)
    means = [*map(benchmark.statistics_row, runs)]
    tables = trial_tables(runs) | stored_tables(runs)
    tables |= {
        "atlas": typed(rows, COLUMNS),
        "statistics": typed(means, benchmark.STATISTICS_COLUMNS),
        "contrasts": typed(contrasts, benchmark.CONTRAST_COLUMNS),
    }
    summary = {"atlas": id, "conditions": list(section.conditions), "cells": rows}
    return Gathered(tables, summary | {"contrasts": contrasts}, to_data(section))


def _accuracy(scores: "pd.Series[float]", blocks: "pd.Series[int]", trials: Trials) -> Estimate:
    """Over wirings; or, if there is only one, over its trials, which are then independent."""
    if trials.target.evaluation.blocks > 1:
        return t_interval(scores.groupby(blocks).mean())
    binary = trials.target.composition.task.binary_outcome
    return (wilson_interval if binary else t_interval)(scores)


def _ends(name: str, estimate: Estimate) -> dict[str, float]:
    values = estimate.mean, estimate.lower, estimate.upper
    return {f"{name}_{end}": value for end, value in zip(_ENDS, values, strict=True)}


def _row(cell: ProbePreset, trials: Trials) -> dict[str, Any]:
    frame, target, options = trials.frame, trials.target, trials.target.composition.options
    native, metrics = _accuracy(frame["raw_score"], frame["block"], trials), trials.measures(METRIC)
    shortcut, score = options.best_shortcut()
    row = {
        "condition": target.id,
        "family": cell.task,
        "cell": cell.id,
        "inference_unit": "block" if target.evaluation.blocks > 1 else "trial",
        "n": native.n,
        "blocks": target.evaluation.blocks,
        "trials": len(frame),
        "nonfinite_trials": trials.nonfinite,
        **_ends("native", native),
        **{name: metrics[name].mean() for name in _METRICS if name in metrics},
        "distinct_trials": float(options.distinct_trials()),
        "chance": CHANCE,
        "oracle": options.expected_scores()["oracle"],
        "shortcut": shortcut,
        "shortcut_accuracy": score,
    }
    if not (decoded := stored_tables([trials])):
        return row
    held_out = decoded["probe_predictions"].query("part == 'evaluation'")
    for point, own in held_out.groupby("point"):
        correct = (own["decoded"] == own["label"]).astype(float)
        row |= _ends(str(point), _accuracy(correct, own["block"], trials))
    p_values = decoded["probe_decoders"].query("point == 'response'")["p_value"]
    return row | {"response_p_value": p_values.median()}
