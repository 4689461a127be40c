"""The visits from users' files, as the Parquet table that a job is given beside its spec."""

import math
from array import array
from collections.abc import Sequence
from typing import Any

from trialflow.jobs.attachments import attached_table
from trialflow.jobs.job import Attachment
from trialflow.operations.behaviour.spec.plan import FileSession

VISITS = "visits.parquet"


def attached_visits(subjects: Sequence[Sequence[FileSession]]) -> Attachment:
    """The table of these subjects' sessions, with a row for each visit.

    `subject` is a position among them. A `reward` or `time` that the file does not give is NaN.
    """
    columns: dict[str, array[Any]] = {
        name: array("q") for name in ("subject", "session", "row", "arm")
    }
    columns |= {name: array("d") for name in ("reward", "time")}
    for position, sessions in enumerate(subjects):
        for session in sessions:
            visits = session.visits
            columns["subject"].fromlist([position] * len(visits.arms))
            columns["session"].fromlist([session.number] * len(visits.arms))
            columns["row"].fromlist(visits.rows)
            columns["arm"].fromlist(visits.arms)
            columns["reward"].fromlist(_with_nan(visits.rewards))
            columns["time"].fromlist(_with_nan(visits.times))
    return attached_table(columns)


def _with_nan(values: Sequence[float | None]) -> list[float]:
    return [math.nan if value is None else value for value in values]
