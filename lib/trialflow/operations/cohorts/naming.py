"""Whose rows a file holds, and of which session: by its path, its keys or its columns."""

from collections.abc import Iterable, Mapping

from trialflow.specs.faults import invalid
from trialflow.user_tables import cells
from trialflow.user_tables.columns import Column, is_one_line
from trialflow.user_tables.table import Table

LABELS = "subject", "session"


class FileLabels:
    """Reads the subject and the session of one file's rows.

    `named` is what its path says of them, and `subject` what its keys say. Faults name no row.
    """

    def __init__(self, table: Table, named: Mapping[str, str], subject: str | None) -> None:
        self._table = table
        self._columns = {key: table.column(table.at[key]) for key in LABELS if key in table.at}
        self.named = {key: self._from_path(key, text) for key, text in named.items()}
        """Those that hold for the whole file."""
        self.named |= {"subject": subject} if subject else {}
        self._otherwise = {"subject": self._from_path("subject", table.path.stem), "session": "1"}
        self._firsts: dict[str, str] = {}

    def _from_path(self, key: str, text: str) -> str:
        keys = self._table.keys
        return Column(key, keys.values.get(key, {}), keys).meaning(text) or text

    def label(self, key: str, cell: str) -> str:
        """A row's `subject` or `session`. `cell` is ignored if the file has no such column."""
        if key in self._columns and key not in self.named:
            return cells.name(self._columns[key].identity(cell))
        text = self.named.get(key, self._otherwise[key])
        if key in self._columns:
            first = self._firsts.setdefault(key, cell)
            if cells.comparable(cell) != cells.comparable(first):
                raise invalid(
                    f"{key} is {cell!r} and was {first!r}, but the whole file is named {text!r}; "
                    "use the column alone"
                )
        return cells.name(text)

    def of_row(self, key: str, row: list[str]) -> str:
        """The `subject` or `session` of a whole row."""
        return self.label(key, row[self._table.at[key]] if key in self._columns else "")

    @property
    def lacking(self) -> list[str]:
        """Those of the two of which nothing is said."""
        return [key for key in LABELS if key not in (*self._columns, *self.named)]


def session_label(spelling: str) -> str:
    """The label of a session, in which a number has no leading zeros."""
    return spelling if (number := cells.whole(spelling)) is None else str(number)


def check_names(subject: str, label: str, spellings: dict[str, str]) -> None:
    """Refuse a long name, or one that differs only in spelling from those noted in `spellings`."""
    if not (is_one_line(subject) and is_one_line(label)):
        raise invalid("the names of its subject and session should be short; rename the file")
    if (twin := spellings.setdefault(cells.likeness(subject), subject)) != subject:
        raise invalid(f"{subject!r} is {twin!r} elsewhere; spell it one way, or rename one")


def read_as_one(file: str, lacking: Iterable[str], unused: list[str]) -> str:
    """The warning for a file that does not say whose rows it holds, but has other columns."""
    return (
        f"{file} is read as one {' and one '.join(lacking)}. If one of its other columns "
        f"({', '.join(unused[:12])}) says otherwise, name it in `columns`."
    )
