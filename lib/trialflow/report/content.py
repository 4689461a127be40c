"""What an operation contributes to its report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from trialflow.records.reading import Record

HEADLINE = "headline"
"""The name of the figure that answers an operation's question."""


@dataclass(frozen=True)
class Finding:
    """A short claim, and the numbers behind it."""

    claim: str
    evidence: str


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1
    """How many columns, from the left, hold names rather than numbers."""


def targets_of(record: Record) -> dict[str, Mapping[str, Any]]:
    return {target["id"]: target for target in record.resolved["targets"]}


def settings_of(record: Record) -> Any:
    return record.resolved["operation_settings"]


def rows_of(table: pd.DataFrame) -> list[Any]:
    return list(table.itertuples())
