"""The columns of tables, and the prefixes that the writer and the reader of chunks share."""

METRIC = "metric:"
"""Followed by the name of one of the task's metrics."""
ANALYSIS = "analysis:"
"""Followed by an analysis's key, a colon, and the name of one of its statistics."""
TABLE = "table:"
"""Followed by the name of a table, of which a cell may hold some rows as Parquet."""


def of(kind: str, *names: str) -> dict[str, str]:
    return dict.fromkeys(names, kind)
