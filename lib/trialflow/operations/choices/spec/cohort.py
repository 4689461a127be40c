"""Apply the keys `exclude` and `groups` to the subjects of the files."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

from trialflow.jobs.attachments import Values
from trialflow.operations.choices.spec.design import why_idle
from trialflow.operations.choices.spec.reading import Readings
from trialflow.operations.choices.spec.section import ChoicesSection
from trialflow.operations.choices.spec.subjects import SubjectTrials
from trialflow.operations.cohorts.exclusions import Absence, Exclusions, checked_exclusions
from trialflow.operations.cohorts.groups import MAX_GROUPS
from trialflow.operations.interface import Checking
from trialflow.specs.faults import Faults
from trialflow.specs.paths import portable, short_path

EXCLUDED = "excluded"


@dataclass(frozen=True)
class Cohort:
    """The subjects of the files, less those that are excluded or have nothing to analyse."""

    subjects: Mapping[str, SubjectTrials]
    files: tuple[tuple[Path, Mapping[str, int]], ...]
    """What became of each file's rows."""
    absences: tuple[Mapping[str, Any], ...]
    """The rows of the table `sessions` for those that are excluded or missing."""
    groups: Mapping[str, str]
    warnings: tuple[str, ...]


def checked_cohort(
    section: ChoicesSection, readings: Readings, file: Checking, faults: Faults
) -> Cohort:
    """The cohort, after adding any faults of `exclude` and `groups`."""
    everyone, excluded = readings.subjects, Exclusions()
    if everyone or not section.trials:  # after a fault in reading, every subject is unknown
        known = {
            name: {session.label: number for number, session in own.sessions.items()}
            for name, own in everyone.items()
        }
        excluded = checked_exclusions(section.exclude, known, faults)
    groups, warnings = readings.groups.checked(
        [*everyone], file.maze.subjects, section.groups, file.folder, faults
    )
    files = [(path, Counter(counts)) for path, counts in readings.files]
    subjects, absences = {}, []
    for name, own in everyone.items():
        absent = [*excluded.absences(name, own.sessions)] if own.sessions else []
        gone = {each.session for each in absent if each.status == EXCLUDED}
        trials = _count_as_excluded(own, gone, files)
        absences += (_row(each, own, groups.get(name), trials) for each in absent)
        if len(gone) < len(own.sessions):
            kept = _without(own, gone) if gone else own
            if reason := why_idle(name, kept):
                warnings.append(f"{reason}.")
            else:
                subjects[name] = kept
    if everyone and not (subjects or section.conditions):
        faults.add("leaves nothing to analyse; exclude less", "exclude")
    if (count := len({groups[name] for name in subjects if name in groups})) > MAX_GROUPS:
        warnings.append(f"There are {count:,} groups, and no more than {MAX_GROUPS} are compared.")
    return Cohort(subjects, tuple(files), tuple(absences), groups, tuple(warnings))


def _count_as_excluded(
    subject: SubjectTrials, sessions: Collection[int], files: list[tuple[Path, Counter[str]]]
) -> dict[int, int]:
    """Move these sessions' trials in their files' counts, and return how many each has."""
    statuses: dict[int, Counter[str]] = defaultdict(Counter)
    columns: Mapping[str, Any] = subject.columns
    for number, status in (
        zip(columns["session"], columns["status"], strict=True) if sessions else ()
    ):
        if number in sessions:
            statuses[number][status] += 1
    for number, own in statuses.items():
        path = subject.sessions[number].path
        # Two entries may read one file, each keeping other rows.
        counts = next(counts for each, counts in files if each == path and own <= counts)
        counts.subtract(own)
        counts[EXCLUDED] += own.total()
    return {number: own.total() for number, own in statuses.items()}


def _without(subject: SubjectTrials, sessions: Collection[int]) -> SubjectTrials:
    is_kept = [number not in sessions for number in subject.columns["session"]]

    def kept(values: Any) -> Values:
        rest = compress(values, is_kept)
        return array(values.typecode, rest) if isinstance(values, array) else [*rest]

    return replace(
        subject,
        sessions={n: session for n, session in subject.sessions.items() if n not in sessions},
        columns={name: kept(values) for name, values in subject.columns.items()},
    )


def _row(
    absence: Absence, subject: SubjectTrials, group: str | None, trials: Mapping[int, int]
) -> dict[str, Any]:
    name, number, status, reason = absence
    row = {"source": subject.source, "subject": name, "group": group, "session": number}
    row |= {"status": status, "note": reason, "trials": trials.get(number)}
    if session := subject.sessions.get(number):
        row |= {"label": session.label, "file": portable(short_path(session.path))}
    return row
