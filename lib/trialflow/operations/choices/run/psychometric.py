"""The table `psychometric`: a fit of that model for each `by`."""

import numpy as np
import pandas as pd

from trialflow.analysis.choices.model import CannotFit
from trialflow.analysis.choices.psychometric import Psychometric
from trialflow.operations.choices.run.curves import split_by
from trialflow.operations.choices.run.fitting import fit
from trialflow.operations.choices.run.subjects import Subject
from trialflow.operations.choices.spec.models import Model


def psychometric(subject: Subject, model: Model) -> pd.DataFrame:
    """A row for each `by`, which says why if it has no fit. It needs a stimulus and two options."""
    trials, rows = subject.trials, []
    if not (trials.stimuli and len(trials.options) == 2 and trials.counted.any()):
        return pd.DataFrame()
    for row, own in split_by(subject, np.flatnonzero(trials.counted), {}):
        part = trials.counting(np.isin(np.arange(len(trials)), own))
        try:
            fitted = fit(model, part, subject.design.seed)
        except CannotFit as reason:
            row["note"] = f"It has no fit: {reason}."
        else:
            assert isinstance(fitted, Psychometric)
            for name, value, lower, upper, _ in fitted.parameters():
                row |= {name: value, f"{name}_lower": lower, f"{name}_upper": upper}
            row |= {"log_likelihood": fitted.log_likelihood(part), "note": fitted.note}
        rows.append(row | {"n": len(own)})
    return pd.DataFrame(rows)
