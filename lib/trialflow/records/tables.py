"""Tables on disk: Parquet, which is authoritative, and a CSV twin for spreadsheets."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from trialflow.records import layout


def parquet_bytes(frame: pd.DataFrame, **metadata: str) -> bytes:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    sink = pa.BufferOutputStream()
    pq.write_table(table.replace_schema_metadata(table.schema.metadata | metadata), sink)
    return bytes(sink.getvalue())


def write_table(record: Path, name: str, frame: pd.DataFrame) -> None:
    """Write a table of simulated data. One that has array cells gets no CSV twin."""
    path = record / layout.table_path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    version = str(layout.VERSION)
    path.write_bytes(
        parquet_bytes(frame, format=layout.FORMAT, format_version=version, source="simulated")
    )
    if not any(pd.api.types.is_object_dtype(dtype) for dtype in frame.dtypes):
        _for_csv(frame).to_csv(path.with_suffix(".csv"), index=False, lineterminator="\n")


def _for_csv(frame: pd.DataFrame) -> pd.DataFrame:
    """Flags in lower case, and an apostrophe before text that a spreadsheet would run."""
    spelt = {}
    for name, column in frame.items():
        if pd.api.types.is_bool_dtype(column):
            spelt[str(name)] = column.map({True: "true", False: "false"})
        elif pd.api.types.is_string_dtype(column):
            spelt[str(name)] = column.str.replace(r"^(\s*[=+\-@])", r"'\1", regex=True)
    return frame.assign(**spelt)
