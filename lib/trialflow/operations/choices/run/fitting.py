"""Fit one model to one subject, and make its rows of the tables."""

import functools
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd

from trialflow.analysis.choices.comparison import cross_validate
from trialflow.analysis.choices.contract import Guarded
from trialflow.analysis.choices.model import POSITION, CannotFit, ChoiceModel, require_trials
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.analysis.statistics import t_interval
from trialflow.operations.choices.run.plugins import require_promises, require_table
from trialflow.operations.choices.run.subjects import Subject
from trialflow.operations.choices.spec.models import Model
from trialflow.specs.choice_models import NEEDS
from trialflow.specs.seeds import derive_seed

TableRows = tuple[str, pd.DataFrame]
"""The name of a table, and some rows for it."""
DoTask = Callable[[Subject, ChoiceModel], Mapping[str, pd.DataFrame]]
"""Gives a fitted model's rows of the tables of a task, or raises `CannotFit`."""


def fit(model: Model, trials: ChoiceTrials, seed: int) -> ChoiceModel:
    """The model's fit to the counted trials. It raises `CannotFit` with any reason for none."""
    has = {
        "two_options": len(trials.options) == 2,
        "stimulus": bool(trials.stimuli),
        "reward": trials.success is not None,
        "rt": trials.rt is not None,
        "outcome": trials.outcome is not None,
    }
    for need in (need for need in model.spec.needs if not has[need]):
        raise CannotFit(NEEDS[need])
    if len(chosen := np.unique(trials.choice[trials.counted])) < 2:
        only = f"every choice was {trials.options[chosen[0]]}" if len(chosen) else None
        raise CannotFit(only or "no trial is left to fit")
    rng = np.random.default_rng(derive_seed(seed, f"fit {model.key}"))
    fitted: ChoiceModel
    if model.is_built_in:
        fitted = model.spec.load().fit(trials, model.parsed_options, rng)
    else:
        fitted = Guarded.fit(trials, (model.spec, model.parsed_options), rng)
    require_trials(trials, fitted.n_parameters)
    return fitted


def model_rows(
    subject: Subject, model: Model, do_task: DoTask | None = None
) -> Iterator[TableRows]:
    """The model's rows of each table, or a row of `skipped`."""
    try:
        fitted = fit(model, subject.trials, subject.design.seed)
        # Intervals and bands take further fits, which may fail too.
        parameters, tables = [*fitted.parameters()], fitted.tables(subject.trials)
    except CannotFit as reason:
        yield "skipped", pd.DataFrame({"reason": [str(reason)]})
        return
    notes = []
    try:
        yield from do_task(subject, fitted).items() if do_task else ()
    except CannotFit as reason:
        notes.append(f"It cannot do the task: {reason}.")
    yield from _scores(subject, model, fitted, notes)
    renamed = {"name": "parameter", "lower": "ci_lower", "upper": "ci_upper"}
    yield "parameters", pd.DataFrame(parameters).rename(columns=renamed)
    for name, columns in tables.items():
        if not model.is_built_in:
            require_table(model.key, name, columns, len(subject.trials))
        rows = pd.DataFrame(dict(columns))
        if POSITION in rows:
            places = subject.answered[["session", "trial"]].take(rows.pop(POSITION).to_numpy())
            rows = places.reset_index(drop=True).join(rows)
        yield name, rows


def _scores(
    subject: Subject, model: Model, fitted: ChoiceModel, notes: list[str]
) -> Iterator[TableRows]:
    trials = subject.trials
    row: dict[str, object] = {
        "n": trials.counted.sum(),
        "n_parameters": fitted.n_parameters,
        "log_likelihood": fitted.log_likelihood(trials),
    }
    refit = functools.partial(fit, model, seed=subject.design.seed)
    try:
        if not model.is_built_in:
            require_promises(model.key, refit, trials)
        held_out = cross_validate(refit, trials, subject.coded_from)
    except CannotFit as reason:
        notes = [f"It has no held-out score: without one of the folds, {reason}.", *notes]
    else:
        spread = t_interval(held_out.bits)
        row |= {
            "held_out_bits": held_out.mean_bits,
            "ci_lower": held_out.mean_bits + spread.lower - spread.mean,
            "ci_upper": held_out.mean_bits + spread.upper - spread.mean,
        }
        folds = pd.DataFrame({"n": held_out.trials, "held_out_bits": held_out.bits})
        yield "folds", folds.assign(fold=folds.index + 1)
    yield "models", pd.DataFrame([row | {"note": " ".join(notes) or None}])
