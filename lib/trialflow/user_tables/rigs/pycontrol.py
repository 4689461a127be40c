"""pyControl's data files: the `.tsv` of version 2, and the `.txt` before it."""

import ast
import datetime as dt
import json
import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from trialflow.specs.faults import InvalidInput, invalid
from trialflow.user_tables.formats import read_text
from trialflow.user_tables.rigs.keys import RigFiles
from trialflow.user_tables.rigs.names import Heading, Holds, identifier
from trialflow.user_tables.rigs.recording import Event, Recording, identity

_COLUMNS = ("time", "type", "subtype", "content")

_HEADINGS = [Heading(Holds.DETAIL, name) for name in _COLUMNS]
_TASK = Heading(Holds.DETAIL, "task")
_TYPES = {"info", "state", "event", "print", "variable", "warning", "error"}
_OLD_INFO = {"subject id": "subject_id", "start date": "start_time", "task name": "task_name"}
_SLACK_SECONDS = 1
"""An event has the time of its input, and may be logged after what the task did meanwhile."""


class _Line(NamedTuple):
    seconds: float | None
    type: str
    subtype: str
    content: str

    def variables(self) -> Mapping[str, object]:
        """Those that the task printed. Values from the session's start would soon be stale."""
        if self.type != "print" and (self.type, self.subtype) != ("variable", "print"):
            return {}
        if self.content.startswith("{"):
            with suppress(ValueError, RecursionError):
                return {
                    name: json.dumps(value) if isinstance(value, list | dict) else value
                    for name, value in json.loads(self.content).items()
                }
        return {}


@dataclass
class _Log:
    info: dict[str, str] = field(default_factory=dict)
    lines: list[_Line] = field(default_factory=list)
    names: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The type and name of each number, in the older format."""


def read_pycontrol(path: Path, keys: RigFiles) -> Recording:
    """A row for each line, or with `trial_starts` for each trial."""
    *lines, unfinished = read_text(path, keys.encoding).split("\n")
    is_old = path.suffix.lower() == ".txt"
    recording = Recording()
    # pyControl ends every line. Only the last line of a whole session is safe without its end.
    if "\tend_time\t" in unfinished:
        lines.append(unfinished)
    elif unfinished.strip():
        recording.notes.append("its last line is cut short, and is left out")
    log = _old_log(lines) if is_old else _log(lines)
    if any(line.type == "error" for line in log.lines):
        recording.notes.append("pyControl logged an error, so the session may have ended early")
    elif not (is_old or "end_time" in log.info):
        recording.notes.append("it has no `end_time`, so the session or the file was cut short")
    details = identity(log.info.get("subject_id"), _moment(log.info.get("start_time", "")))
    details[_TASK] = log.info.get("task_name")
    if keys.trial_starts:
        _add_trials(recording, log, keys, details)
    else:
        recording.declare((*details, *_HEADINGS))
        for line in log.lines:
            values = {Heading(Holds.VALUE, name): each for name, each in line.variables().items()}
            recording.add(details | dict(zip(_HEADINGS, line, strict=True)) | values)
    return recording


def _add_trials(
    recording: Recording, log: _Log, keys: RigFiles, details: Mapping[Heading, object]
) -> None:
    events = [
        Event(line.seconds, None, line.variables())
        if line.type in ("print", "variable")
        else Event(line.seconds, line.content)
        for line in log.lines
        if line.seconds is not None
        and (line.type in ("state", "event", "print") or line.subtype == "print")
    ]
    for earlier, later in pairwise(events):
        if later.seconds < earlier.seconds - _SLACK_SECONDS:
            raise invalid(
                f"the line with the time {later.seconds:g} s is before the line above it; use the "
                "file as the rig saved it, and not a sorted or joined one"
            )
    wanted = {*map(identifier, keys.trial_starts)}
    names = {event.name for event in events}
    recording.add_events(events, {n for n in names if n and identifier(n) in wanted}, details)
    recording.declare(Heading(Holds.TIME, name) for _, name in log.names.values())


def _log(lines: list[str]) -> _Log:
    rows = _numbered(lines)
    if tuple(next(rows, (0, ""))[1].split()) != _COLUMNS:
        raise invalid(
            f"it does not start with pyControl's header ({', '.join(_COLUMNS)}, with tabs); check "
            "`format` and `files`. A file from before pyControl 2 must end in .txt"
        )
    log = _Log()
    for number, text in rows:
        time, kind, subtype, content = [*text.split("\t", 3), "", "", ""][:4]
        if kind == "info":
            log.info[subtype] = content.strip()
        elif kind in _TYPES:
            # A warning or an error may have no time.
            is_timeless = kind in ("warning", "error") and not time
            seconds = None if is_timeless else _number(time, number, text)
            log.lines.append(_Line(seconds, kind, subtype, _unquoted(content.strip())))
            _check_line(log.lines[-1], number, text)
        elif not _continues_text(log, text):
            raise _damaged(number, text)
    return log


def _unquoted(content: str) -> str:
    """A spreadsheet or pandas saves JSON in quotes, with its own quotes doubled."""
    is_quoted = content.startswith('"{') and content.endswith('}"')
    return content[1:-1].replace('""', '"') if is_quoted else content


def _check_line(line: _Line, number: int, text: str) -> None:
    if line.type in ("state", "event") and (not line.content or "\t" in line.content):
        raise _damaged(number, text)
    is_printed = (line.type, line.subtype) == ("variable", "print")
    if is_printed and line.content != "{}" and not line.variables():
        raise _damaged(number, text)


def _old_log(lines: list[str]) -> _Log:
    log = _Log()
    for number, text in _numbered(lines):
        mark, _, rest = text.partition(" ")
        time, _, content = rest.strip().partition(" ")
        if mark == "I" and not log.names:
            key, _, value = rest.partition(":")
            log.info[_OLD_INFO.get(key.strip().lower(), key)] = value.strip().strip("'")
        elif mark in ("S", "E") and rest.startswith("{"):
            kind = "state" if mark == "S" else "event"
            log.names |= {code: (kind, name) for code, name in _codes(rest, number).items()}
        elif mark == "D" and content in log.names:
            kind, name = log.names[content]
            log.lines.append(_Line(_number(time, number, text) / 1000, kind, "", name))
        elif mark in ("P", "V") and time.lstrip("-").isdecimal():
            seconds = None if time.startswith("-") else int(time) / 1000  # -1 is after the session
            log.lines.append(_Line(seconds, "print" if mark == "P" else "variable", "", content))
        elif text.startswith("!"):
            log.lines.append(_Line(None, "error", "", text[1:].strip()))
        elif not log.info:
            break
        elif mark in ("D", "I") or not _continues_text(log, text):
            raise _damaged(number, text)
    if not log.names:
        raise invalid(
            "it lacks the lines `I`, `S` and `E` with which pyControl starts a .txt file; check "
            "`format` and `files`. A file of pyControl 2 must end in .tsv"
        )
    return log


def _codes(text: str, number: int) -> dict[str, str]:
    """The earliest versions wrote a Python dict, which is not JSON."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return {str(code): str(name) for name, code in ast.literal_eval(text).items()}
    except (ValueError, SyntaxError, TypeError, AttributeError, RecursionError, MemoryError):
        raise _damaged(number, text) from None


def _continues_text(log: _Log, text: str) -> bool:
    """Join a line to the printed text or the error above it, if it is the rest of one."""
    if not log.lines or log.lines[-1].type not in ("print", "warning", "error"):
        return False
    if text.count("\t") >= 2:
        return False
    log.lines[-1] = log.lines[-1]._replace(content=f"{log.lines[-1].content} {text.strip()}")
    return True


def _numbered(lines: list[str]) -> Iterator[tuple[int, str]]:
    return ((number, text) for number, text in enumerate(lines, 1) if text.strip())


def _number(time: str, number: int, text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(time)):
            return value
    raise _damaged(number, text)


def _damaged(number: int, text: str) -> InvalidInput:
    return invalid(
        f"line {number} is {text[:60]!r}, which pyControl does not write; use the file as the rig "
        "saved it, or correct the line"
    )


def _moment(text: str) -> dt.datetime | str:
    try:
        return dt.datetime.fromisoformat(text.replace("/", "-"))
    except ValueError:
        return text
