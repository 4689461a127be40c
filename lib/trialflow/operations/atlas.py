"""The tables of an atlas: a benchmark with a case for each cell, beside what bounds its scores."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from trialflow.analysis.statistics import (
    REPLICATE,
    Estimate,
    block_keys,
    mean_interval,
    t_interval,
    wilson_interval,
)
from trialflow.operations import benchmark
from trialflow.operations.columns import METRIC
from trialflow.operations.trials import Gathered, Trials, stored_tables, trial_tables, typed
from trialflow.operations.troubles import Tally
from trialflow.records.spool import Spool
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
    **dict.fromkeys(("native_above_chance", "response_above_chance"), "boolean"),
}


def gather(
    id: str, section: AtlasSection, conditions: Mapping[str, Trials], spool: Spool
) -> Gathered:
    def member(cell: ProbePreset, name: str) -> Trials:
        trials = conditions[section.run_name(name, cell)]
        labels = {"case": cell.id, "cell": cell.id}
        return replace(trials, target=replace(trials.target, id=name), labels=labels)

    rows, means, contrasts = [], [], []
    tallies: dict[str, Tally] = {}
    for cell in section.chosen():
        case = benchmark.Case(partial(member, cell), section.conditions, section.baseline)
        for trials in case.members():
            decoded = stored_tables([trials])
            spool.add(trial_tables([trials]) | decoded)
            rows.append(_row(cell, trials, decoded))
            means.append(benchmark.statistics_row(trials))
            _count(trials, tallies)
        contrasts += case.contrasts()
    tables = {
        "atlas": typed(rows, COLUMNS),
        "statistics": typed(means, benchmark.STATISTICS_COLUMNS),
        "contrasts": typed(contrasts, benchmark.CONTRAST_COLUMNS),
    }
    summary = {"atlas": id, "conditions": list(section.conditions), "cells": rows}
    summary |= {"contrasts": contrasts}
    return Gathered(tables, summary, to_data(section), tallies)


def _count(trials: Trials, tallies: dict[str, Tally]) -> None:
    """By condition, since a warning for each cell would be too many."""
    composition = trials.target.composition
    name = trials.target.id + ("" if composition.task.binary_outcome else ", in reversal,")
    own = Tally.of(composition, trials.frame)
    tallies[name] = tallies[name] + own if name in tallies else own


def _unit(trials: Trials) -> str:
    """Models, or else wirings; or, if there is only one, its trials, which are then independent."""
    if trials.target.n_replicates:
        return REPLICATE
    return "block" if trials.target.evaluation.blocks > 1 else "trial"


def _by_block(values: "pd.Series[float]", of: pd.DataFrame) -> "pd.Series[float]":
    return values.groupby([of[key] for key in block_keys(of)]).mean()


def _accuracy(scores: "pd.Series[float]", of: pd.DataFrame, trials: Trials) -> Estimate:
    if _unit(trials) != "trial":
        return mean_interval(_by_block(scores, of))
    binary = trials.target.composition.task.binary_outcome
    return (wilson_interval if binary else t_interval)(scores)


def _above_chance(correct: "pd.Series[float]", of: pd.DataFrame, trials: Trials) -> bool:
    """Above the best constant answer to the same trials. All cells share their labels, so against
    0.5 a one-sided network that was lucky in one cell would be lucky in all."""
    if "label" not in of:
        estimate = _accuracy(correct, of, trials)
        return estimate.lower > CHANCE and (not estimate.degenerate or len(correct) >= 16)
    left = _by_block((of["label"] == 1).where(correct.notna()).astype(float), of)
    constant = CHANCE + (left - CHANCE).abs()
    if _unit(trials) == "trial":
        return bool(wilson_interval(correct).lower > constant.iloc[0])
    return mean_interval(_by_block(correct, of) - constant).lower > 1e-12


def _ends(name: str, estimate: Estimate) -> dict[str, float]:
    values = estimate.mean, estimate.lower, estimate.upper
    return {f"{name}_{end}": value for end, value in zip(_ENDS, values, strict=True)}


def _row(cell: ProbePreset, trials: Trials, decoded: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    frame, target, options = trials.frame, trials.target, trials.target.composition.options
    native, metrics = _accuracy(frame["raw_score"], frame, trials), trials.measures(METRIC)
    shortcut, score = options.best_shortcut()
    row = {
        "condition": target.id,
        "family": cell.task,
        "cell": cell.id,
        "inference_unit": _unit(trials),
        "n": native.n,
        "blocks": target.evaluation.blocks,
        "trials": len(frame),
        "nonfinite_trials": trials.nonfinite,
        **_ends("native", native),
        "native_above_chance": _above_chance(
            frame["raw_score"], frame[block_keys(frame)].join(metrics), trials
        ),
        **{name: metrics[name].mean() for name in _METRICS if name in metrics},
        "distinct_trials": float(options.distinct_trials()),
        "chance": CHANCE,
        "oracle": options.expected_scores()["oracle"],
        "shortcut": shortcut,
        "shortcut_accuracy": score,
    }
    if not decoded:
        return row
    held_out = decoded["probe_predictions"].query("part == 'evaluation'")
    for point, own in held_out.groupby("point"):
        correct = (own["decoded"] == own["label"]).astype(float)
        row |= _ends(str(point), _accuracy(correct, own, trials))
        if point == "response":
            row["response_above_chance"] = _above_chance(correct, own, trials)
    p_values = decoded["probe_decoders"].query("point == 'response'")["p_value"]
    return row | {"response_p_value": p_values.median()}
