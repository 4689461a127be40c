"""Complete the table `sessions` with what only the plan knows."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from trialflow.operations.choices.tables.columns import typed
from trialflow.operations.choices.tables.conditions import diverged_sessions

_KEYS = ["subject", "session"]


def with_all_sessions(analysed: pd.DataFrame, settings: Mapping[str, Any]) -> pd.DataFrame:
    """The table with each session's label and file, and with those that were not analysed."""
    origins = pd.DataFrame(settings["sessions"], columns=[*_KEYS, "label", "file"])
    origins = origins.astype({"subject": "str", "session": "int64"})
    labelled = analysed.drop(columns=["label", "file"]).merge(origins, "left", _KEYS)
    parts = (
        labelled,
        pd.DataFrame([*settings["absences"], *diverged_sessions(analysed, settings)]),
    )
    table = pd.concat([typed(part, "sessions") for part in parts], ignore_index=True)
    order = table.groupby(["source", "subject"], sort=False).ngroup()
    table = table.assign(order=order).sort_values(["order", "session"], ignore_index=True)
    return table.drop(columns="order")
