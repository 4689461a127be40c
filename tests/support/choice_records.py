"""Records of `choices` with tables that a test writes, for the report alone."""

from functools import cache
from pathlib import Path

import pandas as pd

from trialflow.operations.choices.tables import columns
from trialflow.operations.columns import typed_table
from trialflow.records.reading import Record
from trialflow.records.tables import write_table

_WHOLE = {
    "files": columns.FILES,
    "groups": columns.GROUPS,
    "group_contrasts": columns.GROUP_CONTRASTS,
    "group_effects": columns.GROUP_EFFECTS,
}


def record_of(subjects=("rat",), settings=None, folder=Path("absent"), **rows):
    """`subjects` are names, or (source, group, name). A row without a `subject` is every one's."""
    who = [("animal", None, each) if isinstance(each, str) else each for each in subjects]
    who = pd.DataFrame(who, columns=["source", "group", "subject"])
    rows.setdefault("sessions", [{"session": 1, "status": "analysed", "analysed": 100}])
    tables = dict(_empty_tables())
    for name, given in rows.items():
        if name in _WHOLE:
            tables[name] = _table(given, _WHOLE[name])
            continue
        own = pd.DataFrame(given)
        own = who.merge(own) if "subject" in own else who.merge(own, "cross")
        tables[name] = columns.typed(_with_counts(own, columns.COLUMNS[name]), name)
        if folder.exists():  # tables that may be large are read from their files
            write_table(folder, name, tables[name])
    names = dict.fromkeys([*tables["models"]["model"], *tables["skipped"]["model"]])
    models = [
        {"name": n, "key": n, "options": {}, "summary": f"About {n}", "method": f"Method of {n}."}
        for n in names
    ]
    keys = {"options": ["left", "right"], "by": [], "stimulus": [], "models": models}
    resolved = {"id": "study", "operation": "choices", "targets": []}
    resolved["operation_settings"] = keys | (settings or {})
    source = "animal" if "animal" in {*who["source"]} else "simulated"
    return Record(folder, tables, {"warnings": []}, resolved, {"source": source})


@cache
def _empty_tables():
    of_subjects = {name: columns.typed(pd.DataFrame(), name) for name in columns.COLUMNS}
    return of_subjects | {name: _table([], kinds) for name, kinds in _WHOLE.items()}


def _with_counts(table, kinds):
    return table.assign(**{n: 0 for n, kind in kinds.items() if kind == "int64" and n not in table})


def _table(rows, kinds):
    counts = {name: 0 for name, kind in kinds.items() if kind == "int64"}
    return typed_table((counts | {"source": "animal"} | row for row in rows), kinds)
