"""The table `intervals/trials` of an NWB file."""

import datetime as dt
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from trialflow.specs.faults import InvalidInput, invalid
from trialflow.user_tables import cells
from trialflow.user_tables.formats import require_package
from trialflow.user_tables.rigs.keys import RigFiles
from trialflow.user_tables.rigs.names import Heading, Holds
from trialflow.user_tables.rigs.recording import Recording, identity

MAX_WIDTH = 16
"""A column with more values than this in each row is a signal, and is left out."""
MAX_TRIALS = 2_000_000


def read_nwb(path: Path, keys: RigFiles) -> Recording:
    """Only the trials are read, so the file may be of any size."""
    require_package("h5py")
    import h5py

    path.open("rb").close()  # so that a file that cannot be opened is not called damaged
    try:
        with h5py.File(path, "r", locking=False) as file:
            return _recording(file)
    except InvalidInput:
        raise
    except (OSError, RuntimeError, LookupError, ValueError, TypeError, AttributeError) as error:
        raise invalid(
            f"it cannot be read as NWB ({error}); if it was cut short, copy it again"
        ) from None


def _recording(file: Any) -> Recording:
    if "nwb_version" not in file.attrs:
        raise invalid("it is an HDF5 file, but not NWB 2; convert it, or save its trials as CSV")
    if "intervals/trials" not in file:
        return Recording()
    table = file["intervals/trials"]
    if (length := len(table["id"])) > MAX_TRIALS:
        raise invalid(f"it has more than {MAX_TRIALS:,} trials; split it")
    own: dict[Heading, list[object]] = {}
    for stored in ("id", *map(_text, table.attrs["colnames"])):
        for name, values in _columns(table, stored):
            if len(values) != length:
                raise invalid(
                    f"its column {stored!r} has {len(values)} values for {length} trials; "
                    "write the file again"
                )
            own[Heading(Holds.VALUE, name)] = values
    started = _scalar(file, "session_start_time")
    details = identity(
        _scalar(file, "general/subject/subject_id"), started and dt.datetime.fromisoformat(started)
    )
    # A table with a column `session` of its own holds several.
    named = {cells.heading(each.name) for each in own}
    columns = {key: [text] * length for key, text in details.items() if key.name not in named}
    return Recording(columns | own, length)


def _columns(table: Any, name: str) -> Iterator[tuple[str, list[object]]]:
    """The plain columns that a stored one gives; none if it refers to other parts of the file."""
    import h5py

    data = table[name]
    is_text = h5py.check_string_dtype(data.dtype) is not None
    if not (is_text or data.dtype.kind in "biuf") or f"{name}_index_index" in table:
        return
    if f"{name}_index" in table and _is_index(table[f"{name}_index"]):
        if data.ndim == 1:
            yield from _ragged(name, data, table[f"{name}_index"][()].tolist(), is_text)
    elif data.ndim == 1:
        yield name, _values(data[()])
    elif data.ndim == 2 and data.shape[1] <= MAX_WIDTH:
        for number, column in enumerate(data[()].T, 1):
            yield f"{name}_{number}", _values(column)


def _is_index(data: Any) -> bool:
    """A lab's own `block_index`, beside its `block`, is a column like any other."""
    return "target" in data.attrs or _text(data.attrs.get("neurodata_type", "")) == "VectorIndex"


def _ragged(
    name: str, data: Any, ends: list[int], is_text: bool
) -> Iterator[tuple[str, list[object]]]:
    spans = [*pairwise([0, *ends])]
    if any(not start <= end <= len(data) for start, end in spans):
        raise invalid(f"the index of its column {name!r} is damaged; write the file again")
    values = _values(data[()])
    if is_text:
        yield name, [", ".join(map(str, values[start:end])) for start, end in spans]
    else:
        yield f"{name}_first", [values[start] if end > start else None for start, end in spans]
        yield f"{name}_count", [end - start for start, end in spans]


def _values(array: Any) -> list[object]:
    if array.dtype.kind == "f" and array.dtype.itemsize < 8:
        array = array.astype(str).astype(float)  # 0.1 stays 0.1, and not 0.10000000149
    return [_text(each) if isinstance(each, bytes) else each for each in array.tolist()]


def _scalar(file: Any, place: str) -> str | None:
    if place not in file:
        return None
    value = file[place][()]
    return _text(value.item() if hasattr(value, "item") else value).strip()


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
