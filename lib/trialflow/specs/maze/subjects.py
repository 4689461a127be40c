"""The animals, their lab, and the schedule of their sessions."""

import csv
import io
import re
import unicodedata
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from trialflow.specs.faults import Faults, invalid, nearest
from trialflow.specs.files.documents import read_text
from trialflow.specs.forms import also_takes, text_like
from trialflow.specs.schema import field_names, parse, spec
from trialflow.specs.values import Integer, Name, Text, as_list

MAX_SESSIONS = 999
"""Of one subject."""


def _checked_subject(name: str) -> str:
    """It names a folder, which may be copied between Windows, macOS and Linux."""
    if re.search(r'[<>:"/\\|?*]|^[ .]|[ .]$', name) or len(name.encode()) > 200:
        raise ValueError(
            'names a folder, so it should not hold < > : " / \\ | ? * or start or end with a dot '
            "or a space"
        )
    if re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name):
        raise ValueError("is a name that Windows keeps for a device; choose another")
    return unicodedata.normalize("NFC", name)


def _checked_date(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError("should be a date written as 2026-01-31") from None


def _checked_age(text: str) -> str:
    if not re.fullmatch(r"P(?=\d)(\d+Y)?(\d+M)?(\d+W)?(\d+D)?", text):
        raise ValueError("should be an ISO 8601 duration, such as P120D or P16W")
    return text


@also_takes(text_like("[MmFfUuOo][A-Za-z]*"))
def _as_sex(value: object) -> object:
    words = {"male": "M", "female": "F", "unknown": "U", "other": "O"}
    words |= {letter.lower(): letter for letter in words.values()}
    return words.get(value.lower(), value) if isinstance(value, str) else value


SubjectName = Annotated[Name, AfterValidator(_checked_subject)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]


@spec
class Lab:
    institution: Text | None = None
    """The university or institute."""
    name: Text | None = None
    """The lab's own."""
    experimenter: Texts = ()
    """Each as "Last, First"."""
    keywords: Texts = ()
    """Search terms for the NWB files."""


@spec
class Subject:
    rig: Name | None = None
    """The name of its rig; needed only if there are several."""
    group: Name | None = None
    """For the schedule, and for comparisons between groups."""
    species: Text | None = None
    """In Latin, such as `Rattus norvegicus`."""
    strain: Text | None = None
    """Such as `Long-Evans`."""
    sex: Annotated[Literal["M", "F", "U", "O"] | None, BeforeValidator(_as_sex)] = None
    """Male, female, unknown or other, as a letter or the word."""
    date_of_birth: Annotated[Text, AfterValidator(_checked_date)] | None = None
    """Written as 2026-01-31."""
    age: Annotated[Text, AfterValidator(_checked_age)] | None = None
    """An ISO 8601 duration, such as `P120D` or `P16W`."""
    other: dict[Text, Text] = Field(default_factory=dict)
    """Anything else, which is copied into the journals. A table's further columns go here."""


@spec
class Stint:
    """Some sessions in a row, for every subject or for those named."""

    sessions: Annotated[Integer, Field(ge=1, le=MAX_SESSIONS)]
    """How many in a row."""
    protocol: Name
    """The name of one of the file's `protocols`."""
    groups: Annotated[tuple[Name, ...], BeforeValidator(as_list)] = ()
    """Only for the subjects of these groups, and any in `subjects`."""
    subjects: Annotated[tuple[SubjectName, ...], BeforeValidator(as_list)] = ()
    """Only for these subjects, and any in `groups`."""

    def covers(self, name: str, subject: Subject) -> bool:
        everyone = not self.groups and not self.subjects
        return everyone or name in self.subjects or subject.group in self.groups


@spec
class _Row(Subject):
    subject: SubjectName = "?"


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


_KEYS = [key for key in field_names(_Row) if key != "other"]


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
