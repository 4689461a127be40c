"""Hold a plugin's model to its promises, so that a fault in it can never give a wrong score."""

from collections.abc import Mapping

import pandas as pd
from numpy.typing import ArrayLike

from trialflow.analysis.choices.contract import Fit, broken_promises
from trialflow.analysis.choices.model import POSITION
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.operations.choices.tables.columns import COLUMNS
from trialflow.specs.faults import invalid, unknown

MODEL_TABLES = ("states", "weights", "dynamics", "chronometric")
"""The tables to which a model may add rows."""
_FILLED_IN = ("model", "session", "trial")


def require_promises(key: str, fit: Fit, trials: ChoiceTrials) -> None:
    """Raise `InvalidInput` if the model uses what a held-out score must not."""
    for broken in broken_promises(fit, trials):
        raise invalid(f"the model {key} cannot be scored: {broken}")


def require_table(key: str, name: str, columns: Mapping[str, ArrayLike], n_trials: int) -> None:
    """Raise `InvalidInput` unless these are rows of a table that models have."""
    fault = f"the model {key} failed in `tables`: "
    if name not in MODEL_TABLES:
        raise invalid(fault + unknown("table", name, MODEL_TABLES))
    types = {column: kind for column, kind in COLUMNS[name].items() if column not in _FILLED_IN}
    types |= {POSITION: "int64"} if "trial" in COLUMNS[name] else {}
    for column in (column for column in columns if column not in types):
        raise invalid(f"{fault}`{name}` has no column {column!r}; it has {', '.join(types)}")
    for column in (each for each, kind in types.items() if kind == "int64" and each not in columns):
        raise invalid(f"{fault}`{name}` needs the column `{column}`")
    try:
        rows = pd.DataFrame(dict(columns)).astype({column: types[column] for column in columns})
    except (TypeError, ValueError) as error:
        raise invalid(f"{fault}the columns of `{name}` do not make its rows: {error}") from None
    if POSITION in rows and not rows[POSITION].between(0, n_trials - 1).all():
        raise invalid(f"{fault}each `{POSITION}` should be from 0 to {n_trials - 1}")
