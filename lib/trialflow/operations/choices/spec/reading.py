"""Read the files of `trials` into subjects. Every row is a trial, counted, or an error."""

import math
from array import array
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trialflow.operations.choices.spec.section import ChoicesSection
from trialflow.operations.choices.spec.subjects import ANALYSED, Session, SubjectTrials
from trialflow.operations.cohorts.groups import Groups
from trialflow.specs.faults import Faults
from trialflow.user_tables.finding import find_files
from trialflow.user_tables.table import Table


@dataclass
class Readings:
    """All that an operation's files hold."""

    options: tuple[str, ...] = ()
    subjects: dict[str, SubjectTrials] = field(default_factory=dict)
    groups: Groups = field(default_factory=Groups)
    files: list[tuple[Path, Mapping[str, int]]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_trials(section: ChoicesSection, folder: Path, faults: Faults) -> Readings:
    """The subjects of all the files. Each file is one session of one subject."""
    readings = Readings(section.options)
    for keys in section.trials:
        for path, _ in find_files(keys.files, folder):
            table = Table(path, keys, ("choice",), "choice")
            rows = [row for _, row in table.rows()]
            columns: dict[str, Any] = {
                "session": array("q", [1] * len(rows)),
                "trial": array("q", range(1, len(rows) + 1)),
                "status": [ANALYSED] * len(rows),
                "choice": [row[table.at["choice"]] for row in rows],
            } | dict.fromkeys(("reward", "correct", "rt"), array("d", [math.nan] * len(rows)))
            for position, name in enumerate(table.header):
                if name not in ("choice", "session", "trial"):
                    columns[name] = array("d", (float(row[position]) for row in rows))
            readings.subjects[path.stem] = SubjectTrials("animal", {1: Session("1", path)}, columns)
            readings.files.append((path, Counter(columns["status"])))
            readings.options = readings.options or tuple(sorted({*columns["choice"]}))
    return readings
