"""Rows from users' files, as the Parquet table that a job is given beside its spec."""

import functools
import hashlib
import json
from array import array
from collections.abc import Mapping
from itertools import accumulate
from typing import Any, TypeAlias

from trialflow.jobs.digests import digest
from trialflow.jobs.job import Attachment

Values: TypeAlias = "array[int] | array[float] | list[str]"
"""A column: an `array` of the type `q` or `d`, or texts."""


def attached_table(columns: Mapping[str, Values]) -> Attachment:
    """The table with these columns. Only a real run imports PyArrow for it."""
    checksums = {
        name: hashlib.sha256(_bytes(values)).hexdigest() for name, values in columns.items()
    }
    return Attachment(digest([*checksums.items()]), functools.partial(_parquet, columns))


def _bytes(values: Values) -> bytes:
    if isinstance(values, list):
        return json.dumps(values).encode()
    return values.typecode.encode() + values.tobytes()


def _parquet(columns: Mapping[str, Values]) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.Table.from_arrays([*map(_arrow_array, columns.values())], names=[*columns])
    file = pa.BufferOutputStream()
    pq.write_table(table, file, compression="zstd")
    return bytes(file.getvalue())


def _arrow_array(values: Values) -> Any:
    """From buffers, since `pa.array` would import pandas into Snakemake's own process."""
    import pyarrow as pa

    if isinstance(values, list):
        texts = [text.encode() for text in values]
        offsets = array("q", accumulate(map(len, texts), initial=0))
        kind, buffers = pa.large_string(), [pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))]
    else:
        kind, buffers = (
            {"q": pa.int64(), "d": pa.float64()}[values.typecode],
            [pa.py_buffer(values)],
        )
    return pa.Array.from_buffers(kind, len(values), [None, *buffers])
