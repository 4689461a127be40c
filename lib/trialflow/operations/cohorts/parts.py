"""Join many small parts of a table. pandas is slow to change each part by itself."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialflow.operations.columns import typed_table


class Part(NamedTuple):
    """Some rows of a table, and the values that they all have in further columns."""

    rows: pd.DataFrame
    labels: Mapping[str, Any]


def joined(parts: Sequence[Part], columns: Mapping[str, str]) -> pd.DataFrame:
    """One table with these columns and types. All the parts must label the same columns."""
    if not parts:
        return typed_table([], columns)
    rows = pd.concat([part.rows for part in parts], ignore_index=True)
    owners = np.repeat(range(len(parts)), [len(part.rows) for part in parts])
    labels = pd.DataFrame([part.labels for part in parts]).take(owners).reset_index(drop=True)
    table = rows.assign(**{str(name): values for name, values in labels.items()})
    return table.reindex(columns=[*columns]).astype(columns)
