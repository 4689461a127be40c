"""The tables of a sweep and of an ablation, in which each row is a variation on one condition."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from trialflow.analysis.cells import CellScores
from trialflow.analysis.statistics import block_values
from trialflow.operations.benchmark import (
    CONTRAST_COLUMNS,
    STATISTICS_COLUMNS,
    Case,
    statistics_row,
)
from trialflow.operations.highest_cell import add_cell
from trialflow.operations.trials import SCORES, Gathered, Trials, trial_tables, typed
from trialflow.records.spool import Spool
from trialflow.specs.plans.ablate import BASELINE, AblationSection
from trialflow.specs.plans.benchmark import ALPHA
from trialflow.specs.plans.sweep import SweepSection, settings_of
from trialflow.specs.schema import to_data
from trialflow.specs.seeds import derive_seed
from trialflow.specs.values import thaw

_INTERVALS = {
    k: v for k, v in STATISTICS_COLUMNS.items() if k not in ("case", "condition", "trials")
}
_COLUMNS = {"n_trials": "int64", "aggregate": "str"}
_COLUMNS |= dict.fromkeys((*SCORES, "viable_fraction"), "float64") | _INTERVALS
_FRESH_COLUMNS = dict.fromkeys(("operation", "cell", "parameters"), "str") | _COLUMNS
_FRESH_COLUMNS |= {"root_seed": "int64", "pinned_wiring": "bool"}
_TEST_COLUMNS = {"n_cells": "int64", "n_units": "int64", "p_value": "float64", "differ": "bool"}


def _row(trials: Trials) -> dict[str, Any]:
    """The scores are one aggregate over a model's trials; means and intervals are over units."""
    aggregate, pooled = trials.target.evaluation.aggregate, trials.frame.assign(block=1)
    intervals = statistics_row(trials)
    return {
        **trials.labels,
        "n_trials": len(pooled),
        "aggregate": aggregate,
        **{name: block_values(pooled, name, aggregate).mean() for name in SCORES},
        "viable_fraction": pooled["viable"].astype(float).mean(),
        **{name: intervals[name] for name in _INTERVALS},
    }


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    labels = [name for name in rows[0] if name not in _COLUMNS]
    return typed(rows, dict.fromkeys(labels, "str") | _COLUMNS)


def _summary(id: str, operation: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "operation": operation,
        "id": id,
        "n_rollouts": sum(row["n_trials"] for row in rows),
        "aggregate": rows[0]["aggregate"],
    }


def _plain(values: list[Any]) -> list[Any]:
    """An axis as a column. Lists, and values of mixed kinds, are JSON."""
    is_plain = any(all(isinstance(v, kind) for v in values) for kind in (int | float, str))
    return values if is_plain else [json.dumps(thaw(value)) for value in values]


def omnibus_row(scores: CellScores, root_seed: int) -> dict[str, Any]:
    """The row of `sweep_test`."""
    test = scores.omnibus(derive_seed(root_seed, "sign_flip"))
    return test._asdict() | {"differ": test.p_value < ALPHA}


def fresh_row(trials: Trials) -> dict[str, Any]:
    """The row of `fresh_cell`, from the highest cell's trials on fresh seeds."""
    evaluation = trials.target.evaluation
    is_pinned = evaluation.topology_seed is not None
    return _row(trials) | {"root_seed": evaluation.root_seed, "pinned_wiring": is_pinned}


def sweep(
    id: str,
    section: SweepSection,
    conditions: Mapping[str, Trials],
    on_fresh_seeds: Callable[[str], Trials],
    spool: Spool,
) -> Gathered:
    def labelled(trials: Trials) -> Trials:
        name = trials.target.id
        labels = {"operation": id, "cell": name, "parameters": json.dumps(thaw(cells[name]))}
        return replace(trials, labels=labels)

    cells, rows, compositions, scores = section.cells(), [], [], CellScores()
    for name in cells:
        trials = labelled(conditions[name])
        spool.add(trial_tables([trials]))
        add_cell(scores, trials)
        rows.append(_row(trials))
        compositions.append(trials.target.composition)
    table = _table(rows)
    for position, axis in enumerate(section.axes, 3):
        values = [settings_of(composition)[axis.parameter] for composition in compositions]
        table.insert(position, axis.parameter, _plain(values), allow_duplicates=False)
    test, fresh = omnibus_row(scores, trials.target.evaluation.root_seed), []
    if (highest := scores.highest()) is not None:
        trials = labelled(on_fresh_seeds(highest))
        spool.add({f"fresh_{name}": part for name, part in trial_tables([trials]).items()})
        fresh.append(fresh_row(trials))
    tables = {
        "sweep_cells": table,
        "sweep_test": typed([test], _TEST_COLUMNS),
        "fresh_cell": typed(fresh, _FRESH_COLUMNS),
    }
    summary = _summary(id, "sweep", rows) | {
        "mode": section.mode,
        "n_axes": len(section.axes),
        "n_cells": len(cells),
        "cells": [row | {"parameters": cells[row["cell"]]} for row in rows],
    }
    listed = [{"id": name, "parameters": thaw(cell)} for name, cell in cells.items()]
    return Gathered(tables, summary, to_data(section) | {"cells": listed})


def ablate(
    id: str, section: AblationSection, conditions: Mapping[str, Trials], spool: Spool
) -> Gathered:
    def member(name: str) -> Trials:
        labels = {"operation": id, "case": name, "ablation": "none" if name == BASELINE else name}
        return replace(conditions[name], labels=labels)

    case, rows = Case(member, conditions, BASELINE), []
    for trials in case.members():
        spool.add(trial_tables([trials]))
        rows.append(_row(trials))
    contrasts = case.contrasts()
    tables = {"cases": _table(rows), "case_contrasts": typed(contrasts, CONTRAST_COLUMNS)}
    summary = {"n_cases": len(rows), "cases": rows, "contrasts": contrasts}
    settings = to_data(section) | {"cases": list(conditions)}
    return Gathered(tables, _summary(id, "ablate", rows) | summary, settings)
