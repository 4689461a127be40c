"""The trials of Bpod's `SessionData`, in a MATLAB file.

MATLAB makes no difference between one value and a list of one, so each field is read as a list.
"""

import datetime as dt
import io
import math
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from trialflow.specs.faults import invalid
from trialflow.user_tables.formats import require_package
from trialflow.user_tables.rigs.keys import RigFiles
from trialflow.user_tables.rigs.names import Heading, Holds
from trialflow.user_tables.rigs.recording import Event, Recording, Trial, identity

_NOT_OF_TRIALS = {"nTrials", "TrialStartTimestamp", "Notes", "MarkerCodes"}
_MAX_DEPTH = 6
_FILE_NAME = re.compile(
    r"(?P<names>.+)_(?:(?P<moment>\d{8}_\d{6})|(?P<day>[A-Z][a-z]{2}\d\d_\d{4})_Session(?P<n>\d+))"
)
"""Bpod calls a file `Subject_Protocol_20250817_194001`, or earlier `…_Aug17_2025_Session1`."""
_MATLAB_DAY_OF_1970 = 719_529


def read_bpod(path: Path, keys: RigFiles) -> Recording:
    """A row for each trial that Bpod saved."""
    session = _only_session(_load(path))
    saved = _items(_fields(session.get("RawEvents")).get("Trial"))
    starts = _items(session.get("TrialStartTimestamp"))
    is_whole = [bool(_fields(_fields(each).get("States"))) for each in saved]
    length = is_whole.index(False) if False in is_whole else len(saved)
    if any(is_whole[length:]):
        raise invalid(f"trial {length + 1} has no states, so the file is damaged; copy it again")
    recording = Recording()
    trials = (
        Trial(_first_number(starts[n]) if n < len(starts) else None, [*_events(saved[n])])
        for n in range(length)
    )
    recording.add_trials(trials, identity(_subject(path), _start(path, session)))
    values = dict(_per_trial(session, length)) | _settings(session, length)
    recording.columns |= {Heading(Holds.VALUE, name): own for name, own in values.items()}
    stated = _first_number(session.get("nTrials")) or 0
    if (begun := max(len(saved), stated)) > length:
        recording.notes.append(f"only {length} of its {begun:g} trials were saved, and are read")
    return recording


def _load(path: Path) -> dict[str, Any]:
    require_package("scipy")
    from scipy.io import loadmat

    content = io.BytesIO(path.read_bytes())
    try:
        with warnings.catch_warnings(action="ignore"):  # of variables that it does not read
            return dict(loadmat(content, squeeze_me=True, struct_as_record=False))
    except NotImplementedError:
        raise invalid(
            "it is in MATLAB's format 7.3, which is not read; in MATLAB, `load` it and run "
            "`save('copy.mat', 'SessionData', '-v7')`"
        ) from None
    except Exception as error:  # SciPy has no one kind of error for a damaged file
        raise invalid(
            f"it cannot be read as a MATLAB file ({error}); if it was cut short, copy it again"
        ) from None


def _only_session(variables: Mapping[str, Any]) -> Mapping[str, Any]:
    found = dict(_sessions(variables, ""))
    if len(found) == 1 or "SessionData" in found:
        return found.get("SessionData") or next(iter(found.values()), {})
    if found:
        raise invalid(
            f"it holds {len(found)} sessions ({', '.join([*found][:4])}); save each in a file of "
            "its own, as Bpod does"
        )
    names = ", ".join([name for name in variables if not name.startswith("__")][:12])
    raise invalid(
        f"it holds {names or 'nothing'}, but no `SessionData` of Bpod. Other MATLAB files are not "
        "read; save the table as .xlsx or CSV UTF-8"
    )


def _sessions(fields: Mapping[str, Any], above: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each struct that is a session, at any depth, with its place."""
    for name, value in fields.items():
        structs = _items(value) if getattr(value, "dtype", None) == "O" else [value]
        for number, inner in enumerate(map(_fields, structs), 1):
            place = f"{above}{name}({number})" if len(structs) > 1 else above + name
            is_named = name == "SessionData" and bool(inner.keys() & {"Info", "nTrials"})
            if "RawEvents" in inner or is_named:
                yield place, inner
            elif inner and above.count(".") < _MAX_DEPTH:
                yield from _sessions(inner, f"{place}.")


def _fields(value: Any) -> dict[str, Any]:
    """Those of a struct; none for anything else."""
    return {name: getattr(value, name) for name in getattr(value, "_fieldnames", ())}


def _items(value: Any) -> list[Any]:
    if hasattr(value, "ravel"):
        return [*value.ravel().tolist()]
    return [] if value is None else [value]


def _first_number(value: Any) -> float | None:
    first = value.item(0) if getattr(value, "size", 0) else value
    return float(first) if isinstance(first, int | float) and math.isfinite(first) else None


def _events(trial: Any) -> Iterator[Event]:
    """The first of each. A state has a row of entry and exit for each visit, or NaN for none."""
    for part in ("States", "Events"):
        for name, times in _fields(_fields(trial).get(part)).items():
            seconds = _first_number(times)
            yield Event(math.nan if seconds is None else seconds, name)


def _per_trial(session: Mapping[str, Any], length: int) -> Iterator[tuple[str, list[object]]]:
    """The lists in the session and in its `Custom`, whose nth item is that of trial n.

    A protocol often draws them for more trials than are run, or is stopped before the last is set.
    """
    custom = _fields(session.get("Custom"))
    fields = {name: value for name, value in session.items() if name not in _NOT_OF_TRIALS}
    fields |= {f"Custom_{name}" if name in session else name: each for name, each in custom.items()}
    for name, value in fields.items():
        is_list = getattr(value, "ndim", 0) == 1
        if is_list or (_is_plain(value) and (length == 1 or name == "TrialTypes")):
            items = [each if _is_plain(each) else None for each in _items(value)[:length]]
            if any(each is not None for each in items):
                yield name, items + [None] * (length - len(items))


def _settings(session: Mapping[str, Any], length: int) -> dict[str, list[object]]:
    """The single values in each trial's `TrialSettings`, and in its `GUI`."""
    columns: dict[str, list[object]] = {}
    for position, settings in enumerate(
        map(_fields, _items(session.get("TrialSettings"))[:length])
    ):
        for name, value in (settings | _fields(settings.get("GUI"))).items():
            if _is_plain(value):
                if (label := f"settings_{name}") not in columns:
                    columns[label] = [None] * length
                columns[label][position] = value
    return columns


def _is_plain(value: object) -> bool:
    return isinstance(value, int | float | str)


def _subject(path: Path) -> str | None:
    """Bpod keeps it only in the path, `Subject/Protocol/Session Data/Subject_Protocol_….mat`."""
    if not (match := _FILE_NAME.fullmatch(path.stem)):
        return None
    names, folders = match["names"], [each.name for each in path.absolute().parents]
    if folders[0] == "Session Data" and folders[2:] and names == f"{folders[2]}_{folders[1]}":
        return folders[2]
    # With more underscores, the subject's end is not known. The whole never joins two animals.
    return names.partition("_")[0] if names.count("_") == 1 else names


def _start(path: Path, session: Mapping[str, Any]) -> dt.datetime | str | None:
    days = _first_number(_fields(session.get("Info")).get("SessionStartTime_MATLAB"))
    with suppress(ValueError, OverflowError):
        if days:
            return dt.datetime(1970, 1, 1) + dt.timedelta(days - _MATLAB_DAY_OF_1970)
        if match := _FILE_NAME.fullmatch(path.stem):
            if match["moment"]:
                return dt.datetime.strptime(match["moment"], "%Y%m%d_%H%M%S")
            return f"{dt.datetime.strptime(match['day'], '%b%d_%Y'):%Y-%m-%d} session {match['n']}"
    return None
