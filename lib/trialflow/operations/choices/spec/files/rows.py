"""The rows of all the files that one entry of `trials` names, as plain columns."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from trialflow.jobs.attachments import Values
from trialflow.operations.choices.spec.arithmetic import NotANumber, as_texts
from trialflow.operations.choices.spec.names import loose
from trialflow.operations.choices.spec.section import TrialFiles
from trialflow.specs.faults import InvalidInput, invalid, unknown


class FileRows(NamedTuple):
    """One file's place among the rows."""

    path: Path
    span: range
    filtered: int
    """How many more it had, which were comments or left out by `keep` or `drop`."""
    unnamed: list[str]
    """Whichever of `subject` and `session` it does not give."""


@dataclass
class EntryRows:
    """Rows in the order of their files. What is missing is NaN or empty, as for a subject."""

    keys: TrialFiles
    files: list[FileRows] = field(default_factory=list)
    numbers: "array[int]" = field(default_factory=lambda: array("q"))
    """Of each row in its file, as an editor shows it."""
    columns: dict[str, Values] = field(default_factory=dict)
    """Ours, as far as there are any, and the variables."""
    headings: dict[str, str] = field(default_factory=dict)
    """For each heading of the files, the column that holds its values."""
    counter: str | None = None
    """The column that numbers the trials."""

    def __len__(self) -> int:
        return len(self.numbers)

    def find(self, name: str) -> str | None:
        """The column that is called so here or in the files, or else nearly so."""
        known = self.headings | {each: each for each in self.columns}
        alike = (column for each, column in known.items() if loose(each) == loose(name))
        return known.get(name) or next(alike, None)

    def require(self, name: str, remedy: str) -> str:
        """As `find`, for a column that the files must have."""
        if (column := self.find(name)) is None:
            known = [*dict.fromkeys((*self.headings, *self.columns))]
            raise invalid(f"{self.shown}: {unknown('column', name, known)}; {remedy}")
        return column

    def rename(self, column: str, name: str) -> None:
        """Give a variable another name. It can still be found by its old one."""
        self.columns = {name if each == column else each: own for each, own in self.columns.items()}
        known = self.headings | {column: column}
        self.headings = {each: name if own == column else own for each, own in known.items()}
        self.counter = name if self.counter == column else self.counter

    @property
    def shown(self) -> str:
        """Its files, for a message."""
        return str(self.files[0].path) if len(self.files) == 1 else self.keys.files

    def file_of(self, position: int) -> FileRows:
        """The file that has a row."""
        return self.files[bisect_right(self.files, position, key=lambda each: each.span.stop)]

    def fault(self, message: str, position: int) -> InvalidInput:
        """An error that names the file and the row at `position`."""
        return invalid(f"{self.file_of(position).path}, row {self.numbers[position]}: {message}")

    @contextmanager
    def naming_the_row(self) -> Iterator[None]:
        """Say where the text is that the `with` body cannot take as a number."""
        try:
            yield
        except NotANumber as error:
            raise self.fault(str(error), error.position) from None


def has_values(values: Values) -> bool:
    """Whether any of a column's values is not missing."""
    return any(values) if isinstance(values, list) else not all(map(math.isnan, values))


def blank(rows: int, are_texts: bool = False) -> Values:
    """So many missing values."""
    return [""] * rows if are_texts else array("d", [math.nan]) * rows


def text_columns(parts: list[Mapping[str, Values]]) -> set[str]:
    """The columns that hold text in any of the parts."""
    return {name for part in parts for name, own in part.items() if isinstance(own, list)}


def stacked(parts: list[Mapping[str, Values]], lengths: list[int]) -> dict[str, Values]:
    """The parts below each other. A column is text if it is in any, and missing where it lacks."""
    texts = text_columns(parts)
    columns = {name: blank(0, name in texts) for part in parts for name in part}
    for part, length in zip(parts, lengths, strict=True):
        for name, column in columns.items():
            own = part[name] if name in part else blank(length, name in texts)
            column.extend(as_texts(own) if name in texts else own)  # type: ignore[arg-type]
    return columns
