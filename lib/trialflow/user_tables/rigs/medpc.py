"""MED-PC's annotated data files, whose arrays hold the times and codes of events."""

import datetime as dt
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from pathlib import Path

from trialflow.specs.faults import InvalidInput, invalid
from trialflow.user_tables import cells
from trialflow.user_tables.formats import read_text
from trialflow.user_tables.rigs.keys import RigFiles
from trialflow.user_tables.rigs.names import Heading, Holds
from trialflow.user_tables.rigs.recording import Event, Recording, identity, rounded

_SEAL = -987.987
"""A program may end an array with it."""
_DETAILS = {"box": "Box", "program": "MSN", "experiment": "Experiment", "medpc_group": "Group"}
"""Our columns for the lines above a session's arrays. `Group` is seldom that of the study."""
_TIME, _EVENT, _CODE = (Heading(Holds.DETAIL, name) for name in ("time", "event", "code"))
_LABEL = re.compile(r"[A-Z][A-Za-z ]+")
_LEAST_SHARE, _MOST_SHARE = 0.12, 1.5
"""Of a session's length, at its last event. A unit that is wrong by a factor of 10 passes one."""


@dataclass
class _Session:
    line: int
    labels: dict[str, str] = field(default_factory=dict)
    arrays: dict[str, list[float]] = field(default_factory=dict)

    def moment(self, which: str) -> dt.datetime | None:
        """Its `Start` or `End`."""
        text = f"{self.labels.get(f'{which} Date')} {self.labels.get(f'{which} Time')}"
        for year in ("%y", "%Y"):
            with suppress(ValueError):
                return dt.datetime.strptime(text, f"%m/%d/{year} %H:%M:%S")
        return None

    @property
    def seconds(self) -> float | None:
        start, end = self.moment("Start"), self.moment("End")
        return (end - start).total_seconds() if start and end and end > start else None

    def details(self) -> dict[Heading, object]:
        if not (start := self.moment("Start")):
            raise self.fault("has no start as month/day/year and h:m:s; correct those two lines")
        subject = self.labels.get("Subject", "")
        # MED-PC writes 0 where no subject was typed, and those sessions need not be one animal's.
        return identity("NA" if subject in ("", "0") else subject, start) | {
            Heading(Holds.DETAIL, name): self.labels.get(label) for name, label in _DETAILS.items()
        }

    def array(self, letter: str, key: str) -> list[float]:
        if letter not in self.arrays:
            raise self.fault(
                f"has no array {letter}, but {self.overview()}; correct `{key}`. If the file was "
                "cut short, copy it again; leave out another program with `keep: {program: NAME}`"
            )
        values = self.arrays[letter]
        return values[: values.index(_SEAL)] if _SEAL in values else values

    def overview(self) -> str:
        shown = (
            f"{letter} ({len(own):,} long: {', '.join(f'{each:.10g}' for each in own[:4])}"
            f"{', …' if len(own) > 4 else ''})"
            for letter, own in self.arrays.items()
        )
        return ", ".join(shown) or "none"

    def fault(self, message: str) -> InvalidInput:
        return invalid(f"the session at line {self.line} {message}")


def read_medpc(path: Path, keys: RigFiles) -> Recording:
    """A row for each event of each session, or with `trial_starts` for each trial."""
    recording = Recording()
    names = {cells.number(code): name for code, name in keys.event_names.items()}
    starts = start_names(keys)
    for session in _sessions(read_text(path, keys.encoding)):
        if _is_other_program(session, keys):
            recording.notes.append(f"the session at line {session.line} is of another program")
            continue
        details, pairs = session.details(), _pairs(session, keys)
        unit = _unit(session, pairs, keys, recording.notes)
        events = [Event(time * unit, names.get(code) or _unnamed(code)) for time, code in pairs]
        if starts:
            recording.add_events(events, starts, details)
            recording.declare(Heading(Holds.TIME, name) for name in names.values())
            recording.notes += _ties(events, starts)
        else:
            recording.declare((*details, _TIME, _EVENT, _CODE))
            for (seconds, name, _), (_, code) in zip(events, pairs, strict=True):
                recording.add(details | {_TIME: rounded(seconds), _EVENT: name, _CODE: code})
    return recording


def _ties(events: list[Event], starts: list[str]) -> Iterator[str]:
    """A program may write the code of a trial's cue just before that of its start."""
    tied: set[str] = set()
    elsewhere: set[str] = set()
    for _, together in groupby(events, key=lambda event: event.seconds):
        names = [str(event.name) for event in together]
        first = next((position for position, name in enumerate(names) if name in starts), 0)
        tied.update(names[:first])
        elsewhere.update(names[first:])
    for name in sorted(tied - elsewhere):
        yield (
            f"{name} always comes at the time of a trial's start, but is written before it, and so "
            "is in the trial before; if it belongs to the new one, add it to `trial_starts`"
        )


def start_names(keys: RigFiles) -> list[str]:
    """`trial_starts`, with a name in place of each code."""
    names = {cells.number(code): name for code, name in keys.event_names.items()}
    return [
        each if (code := cells.number(each)) is None else names.get(code) or _unnamed(code)
        for each in keys.trial_starts
    ]


def _unnamed(code: float) -> str:
    return f"event_{code:.12g}".replace(".", "_").replace("-", "minus_")


def _is_other_program(session: _Session, keys: RigFiles) -> bool:
    """Its arrays may mean anything, so `keep` and `drop` apply before they are read."""
    own = cells.code(session.labels.get("MSN", ""))
    kept, dropped = (
        {cells.code(cells.as_text(name)) for name in each.get("program", ())}
        for each in (keys.keep, keys.drop)
    )
    return own in dropped or (bool(kept) and own not in kept)


def _sessions(text: str) -> list[_Session]:
    sessions: list[_Session] = []
    array: list[float] | None = None
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        label, colon, rest = (part.strip() for part in line.partition(":"))
        if label == "Start Date":
            sessions.append(_Session(number))
        if not (sessions and line) or line.startswith("\\"):  # a program's own comment
            continue
        if colon and label.isdecimal() and array is not None and int(label) == len(array):
            array += _numbers(rest, number, line)
        elif colon and re.fullmatch("[A-Z]", label) and label not in sessions[-1].arrays:
            array = None if rest else sessions[-1].arrays.setdefault(label, [])
        elif colon and _LABEL.fullmatch(label):
            array, sessions[-1].labels[label] = None, rest
        else:
            raise _damaged(number, line)
    if not sessions:
        raise invalid(
            "it has no line `Start Date:`, with which MED-PC begins a session; check `format` and "
            "`files`, and have MED-PC save annotated files, not stripped ones"
        )
    return sessions


def _numbers(text: str, number: int, line: str) -> list[float]:
    with suppress(ValueError):
        if all(map(math.isfinite, values := [*map(float, text.replace(",", ".").split())])):
            return values
    raise _damaged(number, line)


def _damaged(number: int, line: str) -> InvalidInput:
    return invalid(
        f"line {number} is {line[:60]!r}, which MED-PC does not write there; use the file as the "
        "rig saved it, or copy it again if it was cut short"
    )


def _pairs(session: _Session, keys: RigFiles) -> list[tuple[float, float]]:
    """The time and code of each event. A time and a code that are both 0 are padding."""
    if not (keys.times and keys.events):
        raise invalid(
            "say which arrays hold the events' times and codes, as in `times: D` and `events: E`; "
            f"it has {session.overview()}"
        )
    times, codes = session.array(keys.times, "times"), session.array(keys.events, "events")
    if keys.times == keys.events:  # 1234.020 is the code 20 at the time 1234
        times, codes = [each // 1 for each in times], [round(each % 1 * 1000) for each in times]
    pairs: list[tuple[float, float]] = []
    for time, code in _unpadded(times, codes):
        if time is None or code is None:
            raise session.fault(
                f"has {len(times):,} values in {keys.times} and {len(codes):,} in {keys.events}; "
                "correct `times` and `events`, or copy the file again if it was cut short"
            )
        if time < (latest := pairs[-1][0] if pairs else 0):
            raise session.fault(
                f"has the time {time:.10g} after {latest:.10g} in {keys.times}; `times` should "
                "name an array of times since the session's start"
            )
        pairs.append((time, code))
    return pairs


def _unpadded(
    times: list[float], codes: list[float]
) -> Iterator[tuple[float | None, float | None]]:
    return (pair for pair in zip_longest(times, codes) if any(pair))


def _unit(
    session: _Session, pairs: list[tuple[float, float]], keys: RigFiles, notes: list[str]
) -> float:
    """The `time_unit`, which is held against the session's length by the computer's clock."""
    last, length = pairs[-1][0] if pairs else 0, session.seconds
    evidence = f"its last time is {last:,.10g}" + (
        f", and it lasted {length:,g} s" if length else ""
    )
    if keys.time_unit is None:
        raise session.fault(
            f"needs `time_unit`, the seconds in one unit of {keys.times}, such as 0.01 or 1; "
            f"{evidence}"
        )
    # The clock gives whole seconds, and may have been put back by an hour.
    if length and last * keys.time_unit > min(_MOST_SHARE * length + 60, length + 3660):
        raise session.fault(f"is too short for `time_unit: {keys.time_unit:g}`: {evidence}")
    if length and 0 < last * keys.time_unit < _LEAST_SHARE * length:
        notes.append(f"check `time_unit` against the session at line {session.line}: {evidence}")
    return keys.time_unit
