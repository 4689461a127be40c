"""Read the subjects from a table."""

import csv
import io
from pathlib import Path
from typing import Any

from trialflow.specs.faults import Faults, invalid, nearest
from trialflow.specs.files.documents import read_text
from trialflow.specs.maze.subjects import Subject, SubjectName
from trialflow.specs.schema import field_names, parse, spec


@spec
class _Row(Subject):
    subject: SubjectName = "?"


_KEYS = [key for key in field_names(_Row) if key != "other"]


def read_subjects(path: Path, faults: Faults) -> dict[str, Subject]:
    """A table with a `subject` column, separated by commas, semicolons or tabs."""
    subjects: dict[str, Subject] = {}
    for line, cells in _rows(path):
        row_faults = Faults()
        with row_faults.under():
            if "subject" not in cells:
                raise invalid("is empty; name the animal", "subject")
            name = parse(_Row, cells).subject
            if name in subjects:
                raise invalid(f"{name} is in the table twice; remove one", "subject")
            subjects[name] = parse(Subject, {k: v for k, v in cells.items() if k != "subject"})
        for fault in row_faults:
            faults.add_another(f"{path.name}, line {line}, {fault.place[-1]}: {fault.message}")
    return subjects


def _rows(path: Path) -> list[tuple[int, dict[str, Any]]]:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise invalid("it is a workbook; save the sheet as CSV UTF-8")
    text = read_text(path)
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise invalid(f"line {reader.line_num}: {error}; check its quotes") from None
    (_, header), *rows = [row for row in rows if any(row[1])] or [(0, [])]
    columns = _columns(header)
    table = []
    for line, row in rows:
        named = {column: cell for column, cell in zip(columns, row, strict=False) if cell}
        if "" in named or any(row[len(columns) :]):
            raise invalid(f"line {line} has a value in a column with no heading; add one")
        known = {key: named.pop(key) for key in _KEYS if key in named}
        table.append((line, known | {"other": named}))
    return table


def _columns(header: list[str]) -> list[str]:
    spelt = ["_".join(heading.lower().split()) for heading in header]
    columns = [key if key in _KEYS else heading for key, heading in zip(spelt, header, strict=True)]
    if "subject" not in columns:
        raise invalid("its first line should be headings, one of which is `subject`")
    for column in filter(None, columns):
        if columns.count(column) > 1:
            raise invalid(f"it has two columns called {column!r}; remove one")
        # A misspelt `rig` or `group` would silently give animals the wrong sessions.
        guess = nearest(column, {"rig", "group"} - {*columns})
        if guess and len(column) <= len(guess) + 1:
            raise invalid(f"it has a column {column!r}; did you mean {guess!r}?")
    return columns
