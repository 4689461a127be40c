"""The tables of `regression_axes`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trialflow.analysis.states.alignment import aligned
from trialflow.analysis.states.regression_axes import (
    fit_axes,
    mean_trajectories,
    usable,
    verdicts,
)
from trialflow.operations.cognitive.states.samples import Sample, reproducibly, sample_of
from trialflow.operations.cognitive.states.subjects import Subject, first_key, node_activity
from trialflow.operations.columns import of_type, typed_table
from trialflow.specs.catalogue.state_options import RegressionOptions
from trialflow.specs.cognitive.simulated import variable_facts
from trialflow.specs.evaluation import MECHANISM
from trialflow.specs.resolution import ResolvedTarget
from trialflow.worlds.cognitive.building import build_task

_TEST = ("slope", "ci_lower", "ci_upper", "explained", "p_value")
COLUMNS = {
    "regression_axes": {
        **of_type("str", "variable", "left_out", "phase"),
        **of_type("float64", "time_ms", *_TEST, "p_holm"),
        "is_coded": "bool",
        "weights": "object",
    },
    "regression_trajectories": {
        "variable": "str",
        "value": "float64",
        "phase": "str",
        "time_ms": "float64",
        "trials": "int64",
        "axis": "str",
        "projection": "float64",
    },
}


@reproducibly()
def regression_axes(target: ResolvedTarget, options: RegressionOptions) -> dict[str, pd.DataFrame]:
    """The axes of one network, on trials with all their noise and its own."""
    composition, keys = target.composition, target.composition.options
    task = build_task(keys.request(), target.evaluation.root_seed)[0]
    facts = variable_facts(keys.request())
    sample = sample_of(task, options.trials, noise=True).with_signed(facts)
    if composition.node.is_trained:
        states = Subject.of(composition).states(sample, first_key(target, MECHANISM))
        activity = states[..., : composition.n_nodes]
    else:
        activity = node_activity(target, sample)
    variables = {name: sample.variables[name] for name in options.variables or facts.regressors}
    kept, reasons = usable(variables)
    if not np.isfinite(activity).all():
        kept, reasons = [], dict.fromkeys(variables, "has no axis, since the network diverged")
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in COLUMNS}
    for name, row in _rows(activity, {k: variables[k] for k in kept}, sample, keys.dt):
        rows[name].append(row)
    nothing = {"is_coded": False, "weights": np.zeros(activity.shape[2])}
    rows["regression_axes"] += (
        nothing | {"variable": k, "left_out": v} for k, v in reasons.items()
    )
    return {name: typed_table(rows[name], columns) for name, columns in COLUMNS.items()}


def _rows(
    activity: NDArray[Any], variables: Mapping[str, NDArray[Any]], sample: Sample, dt_ms: float
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row, after the name of its table."""
    if not variables:
        return
    phases, onsets = sample.phases()
    alignment = aligned(onsets, sample.mask)
    moments = [
        {"time_ms": moment * dt_ms, "phase": pd.Series(alignment.at(moment, phases.T)[1]).mode()[0]}
        for moment in range(len(alignment.steps))
    ]
    axes = fit_axes(activity, np.column_stack([*variables.values()]), alignment)
    projections = activity @ np.array([axis.weights for axis in axes], activity.dtype).T
    for name, axis, p_holm, is_coded in zip(variables, axes, *verdicts(axes), strict=True):
        own = {key: getattr(axis, key) for key in (*_TEST, "weights")} | moments[axis.moment]
        yield "regression_axes", own | {"variable": name, "p_holm": p_holm, "is_coded": is_coded}
        for mean in mean_trajectories(projections, variables[name], alignment):
            place = moments[mean.moment] | {"variable": name, "value": mean.level}
            for along, projection in zip(variables, mean.projections, strict=True):
                row = place | {"trials": mean.trials, "axis": along, "projection": projection}
                yield "regression_trajectories", row
