"""Small studies of trial files, checked in process."""

import json

from support.tables import write_files
from trialflow.workflow.study import load_study


def choices_plan(folder, files, keys=(), **section):
    """`keys` are those of the trial file `v.csv`, and the rest the operation's."""
    write_files(folder, files)
    section = {"trials": {"files": "v.csv"} | dict(keys), "models": ["history"]} | section
    data = {"id": "s", "operations": {"c": {"choices": section}}}
    (folder / "config.yaml").write_text(json.dumps(data, indent=1))
    return load_study(folder / "config.yaml").operations[0].plan


def column(plan, name, subject=None):
    """A column of one subject, by default the first, with None for what is missing."""
    own = plan.subjects[subject or next(iter(plan.subjects))]
    return [None if value == "" or value != value else value for value in own.columns[name]]
