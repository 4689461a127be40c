"""A subject's trials, from whatever source, as plain columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from trialflow.jobs.attachments import Values

ANALYSED, NO_ANSWER, NO_STIMULUS, NOT_WHERE = "analysed", "no_answer", "no_stimulus", "where"
STATUSES = ANALYSED, NO_ANSWER, NO_STIMULUS, NOT_WHERE
"""What can become of a trial. Only the first kind enters curves and fits."""

OWN_COLUMNS = "session", "trial", "status", "choice", "reward", "correct", "rt"
"""Those that every subject has. Its variables follow."""
OVERALL_TRIAL = "overall_trial"
"""In `where`, a trial's number from 1 through all its subject's sessions."""


class SessionOrigin(NamedTuple):
    """Where a session came from."""

    label: str
    """What its file calls it."""
    path: Path


@dataclass(frozen=True)
class SubjectTrials:
    """One subject of the files."""

    source: str
    """`animal`, or `simulated_file`."""
    sessions: Mapping[int, SessionOrigin]
    """By their numbers, in order of time."""
    columns: Mapping[str, Values]
    """The `OWN_COLUMNS` and the variables, with a row for each trial in order of time.

    `trial` counts from 1 in each session, and `choice` is an option's name. What is missing is NaN
    among numbers, and empty among texts.
    """

    def __len__(self) -> int:
        return len(self.columns["trial"])
