"""A session as an NWB file, made from the tables of its finished journal."""

import uuid
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from hdmf.common import VectorData, VectorIndex
from pynwb import NWBHDF5IO, NWBFile, TimeSeries
from pynwb.epoch import TimeIntervals
from pynwb.event import EventsTable, TimestampVectorData
from pynwb.file import Subject

from trialflow.rig.journal.entries import ANIMAL

_TRIAL_COLUMNS = {
    "start_time": "The arrival at the arm before, or the start of the session, in seconds.",
    "stop_time": "The arrival at this arm, in seconds.",
    "arm": "The arm that was visited, counted from 1.",
    "success": "Whether the protocol scored the visit as correct.",
    "reason": "Why it was scored so: correct, wrong or reentry.",
    "guided": "Whether the visit could not have failed.",
    "food_units": "The pulses of the feeder that were asked for.",
}
_PINS = {
    "feeder": ("food_pulses", "The board ran a feeder (on), or stopped it."),
    "door": ("doors", "The board closed a door (on), or opened it."),
    "sync": ("sync_pulses", "The sync line rose (on) or fell."),
}
_ARM = "The arm, counted from 1; 0 is the centre, or a line that belongs to no arm."


def write_nwb(
    path: Path,
    metadata: Mapping[str, Any],
    summary: Mapping[str, Any],
    tables: Mapping[str, pd.DataFrame],
    digest: str,
) -> None:
    """`digest` is that of the journal, so that each journal has one identifier of its own."""
    start = datetime.fromisoformat(summary["started"])
    kind = (
        "Maze session" if summary["source"] == ANIMAL else "SIMULATED, with no animal: maze session"
    )
    subject = dict(metadata["subject"])
    if born := subject.get("date_of_birth"):
        subject["date_of_birth"] = datetime.fromisoformat(born).replace(tzinfo=start.tzinfo)
    file = NWBFile(
        session_description=f"{kind} {summary['session']}, protocol {summary['protocol']}.",
        identifier=str(uuid.uuid5(uuid.NAMESPACE_OID, digest)),
        session_start_time=start,
        session_id=str(summary["session"]),
        subject=Subject(**subject),
        trials=_trials(tables["visits"]),
        notes="Times are the host's, and leave out any gap between the parts of a session.",
        **metadata["file"],
    )
    events = tables["events"]
    _add_zones(file, events[events["type"] == "visit"])
    _add_events(
        file,
        "food_requests",
        "Food was asked for.",
        tables["food"],
        {"arm": _ARM, "cause": "A visit, the operator, or priming.", "requested": "Units of food."},
    )
    for role, (name, description) in _PINS.items():
        columns = {
            "arm": _ARM,
            "on": "Whether the line became active.",
            "board_time_s": "The board's own clock, in seconds.",
        }
        _add_events(file, name, description, events[events["role"] == role], columns)
    with NWBHDF5IO(path, "w") as io:
        io.write(file)


def _plain(column: "pd.Series[Any]") -> Any:
    """Arms and units are bytes, which no reader takes for flags when they are all 0 or 1."""
    column = column.astype("uint8") if column.name in ("arm", "requested", "food_units") else column
    return (
        column.tolist()
        if column.dtype == "str"
        else np.array(column.tolist(), np.uint8 if column.dtype == "uint8" else None)
    )


def _trials(visits: pd.DataFrame) -> TimeIntervals | None:
    arrivals = visits["time_s"]
    visits = visits.assign(
        start_time=arrivals.shift(fill_value=0.0),
        stop_time=arrivals,
        food_units=visits["food_requested"],
    )
    if not len(scored := visits[visits["success"].notna()]):
        return None
    columns = [
        VectorData(name=n, description=text, data=_plain(scored[n]))
        for n, text in _TRIAL_COLUMNS.items()
    ]
    lists = [[*map(int, text.split())] for text in scored["possible"]]
    arms = np.array([arm for each in lists for arm in each], int)
    possible = VectorData(
        name="possible", description="The arms that would have succeeded.", data=arms
    )
    index = VectorIndex(
        name="possible_index", data=np.cumsum([*map(len, lists)]).tolist(), target=possible
    )
    return TimeIntervals(
        name="trials",
        description="One row for each scored visit.",
        columns=[*columns, possible, index],
    )


def _add_zones(file: NWBFile, changes: pd.DataFrame) -> None:
    if len(changes):
        zones = TimeSeries(
            name="zone",
            description="The zone that the animal entered: an arm, or 0 for the centre.",
            data=_plain(changes["arm"]),
            timestamps=changes["time_s"].to_numpy(),
            unit="n/a",
            continuity="step",
        )
        file.create_processing_module("behavior", "Where the animal was.").add(zones)


def _add_events(
    file: NWBFile, name: str, description: str, rows: pd.DataFrame, meanings: Mapping[str, str]
) -> None:
    """Those of getting ready come before the session's time 0, and stay in the journal."""
    if len(rows := rows[rows["time_s"] >= 0]):
        when = "Seconds from the start of the session."
        times = TimestampVectorData(
            name="timestamp", description=when, data=rows["time_s"].to_numpy(), resolution=1e-6
        )
        columns = [
            VectorData(name=key, description=text, data=_plain(rows[key]))
            for key, text in meanings.items()
        ]
        file.add_events_table(
            EventsTable(name=name, description=description, columns=[times, *columns])
        )
