"""Put each subject's trials together, from the rows of its sessions."""

from array import array
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from trialflow.jobs.attachments import Values
from trialflow.operations.choices.spec.arithmetic import as_texts
from trialflow.operations.choices.spec.files.ordering import SessionRows
from trialflow.operations.choices.spec.files.rows import EntryRows, blank, has_values, stacked
from trialflow.operations.choices.spec.names import OURS
from trialflow.operations.choices.spec.subjects import (
    OVERALL_TRIAL,
    OWN_COLUMNS,
    SessionOrigin,
    SubjectTrials,
)

Subjects = Mapping[str, Mapping[int, SessionRows]]
"""Each subject's sessions by their numbers, in order of time."""


def own_numbers(rows: EntryRows, subjects: Subjects) -> dict[str, Sequence[float]]:
    """The number of each row's `session`, of its `trial` in that, and among all its subject's."""
    sessions, trials, overall = ([0.0] * len(rows) for _ in range(3))
    for own in subjects.values():
        before = 0
        for number, session in own.items():
            for trial, position in enumerate(session.positions if session.rows is rows else (), 1):
                sessions[position], trials[position] = number, trial
                overall[position] = before + trial
            before += len(session.positions)
    return {"session": sessions, "trial": trials, OVERALL_TRIAL: overall}


def subject_trials(
    sessions: Mapping[int, SessionRows], texts: Collection[str], needed: Collection[str]
) -> SubjectTrials:
    """One subject, whose rows have their `status`. `texts` are the columns that hold text.

    It gets no variable that it has no value of, unless that is `needed`. So a new column in another
    subject's file does not make it be fitted again.
    """
    lengths = [len(session.positions) for session in sessions.values()]
    found = stacked([*map(_part, sessions.values())], lengths)
    columns: dict[str, Values] = dict.fromkeys(OWN_COLUMNS, blank(sum(lengths)))
    columns["session"] = array("q", (n for n, own in sessions.items() for _ in own.positions))
    columns["trial"] = array("q", (n for length in lengths for n in range(1, length + 1)))
    for name, values in found.items():
        if name in OURS or name in needed or has_values(values):
            columns[name] = [*as_texts(values)] if name in texts else values
    is_simulated = next(iter(sessions.values())).keys.simulated
    return SubjectTrials(
        "simulated_file" if is_simulated else "animal",
        {number: SessionOrigin(own.label, own.path) for number, own in sessions.items()},
        columns,
    )


def _part(session: SessionRows) -> Mapping[str, Values]:
    part: dict[str, Values] = {}
    for name, values in session.rows.columns.items():
        if name not in ("subject", "session", "group"):
            own: Any = [*map(values.__getitem__, session.positions)]
            part[name] = own if isinstance(values, list) else array("d", own)
    return part
