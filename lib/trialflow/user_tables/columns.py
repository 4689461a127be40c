"""Read one column's cells as names, numbers or times, and refuse those with two meanings."""

import datetime as dt
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from trialflow.specs.faults import InvalidInput, invalid
from trialflow.user_tables import cells, dates
from trialflow.user_tables.keys import TableFiles

MAX_NAME_LENGTH = 100

_EMPTY = "empty"
"""In `values`, it matches a cell without a value."""
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SHEET_ERROR = re.compile(r"#(REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|#+)")


class Column:
    """Reads the cells of one column.

    Its methods take a cell as the file has it, and apply `values`. Their faults name no row.
    """

    def __init__(
        self,
        key: str,
        meanings: Mapping[str, str | None],
        keys: TableFiles,
        all_cells: Callable[[], Iterator[str]] = lambda: iter(()),
    ) -> None:
        self.key, self._keys, self._all_cells = key, keys, all_cells
        self._meanings = {cells.code(text): meant or "" for text, meant in meanings.items()}
        self._names: dict[str, str] = {}

    @property
    def meanings(self) -> Mapping[float | str, str]:
        """All that `values` says of it, by each cell's `code`."""
        return self._meanings

    def meaning(self, cell: str) -> str | None:
        """What `values` says that the cell stands for, if it says."""
        require_value(cell)
        if not self._meanings:
            return None
        meant = self._meanings.get(cells.code(cell))
        return self._meanings.get(_EMPTY) if meant is None and cells.is_missing(cell) else meant

    def text(self, cell: str) -> str:
        """What `values` says that the cell stands for, or else the cell itself."""
        meant = self.meaning(cell)
        return cell if meant is None else meant

    def name(self, cell: str) -> str:
        """The cell as the name of a group or the like; empty if it has a mark for none."""
        require_value(cell)
        if cell not in self._names:
            self._names[cell] = self._checked_name(cell)
        return self._names[cell]

    def _checked_name(self, cell: str) -> str:
        if (meant := self.meaning(cell)) is not None:
            return meant
        if cell in ("None", "NULL"):  # as Python and databases write a missing value
            raise self._doubt(
                cell,
                f"which may be a name or a missing value; for a name, set {self._mapping(cell)}, "
                f"and otherwise {self._mapping(cell, 'null')}",
            )
        if _SHEET_ERROR.fullmatch(cell):
            raise self._doubt(cell, "which is a spreadsheet's error; correct the cell")
        if cells.is_dash(cell) and cells.has_plus(self._all_cells()):
            return cell
        return "" if cells.is_nameless(cell) else cell

    def identity(self, cell: str) -> str:
        """The cell as the name of a subject or session, which every row must have."""
        if not (name := self.name(cell)) and cell:
            raise self._doubt(
                cell,
                f"which marks a missing value; fill it in, or leave such rows out with "
                f"{self._dropping(cell)}. If it is a name, set {self._mapping(cell)}",
            )
        if not name:
            raise invalid(f"{self.key} is empty; fill it in, or fill it down")
        if not is_one_line(name):
            raise self._doubt(
                cell,
                f"but should be one line of at most {MAX_NAME_LENGTH} characters, with no tab or "
                "control character; correct it",
            )
        if cells.may_be_summary(cell) or cell.lower() == "sd":
            self.refuse_summary(cell)
        return name

    def refuse_summary(self, cell: str) -> None:
        """Raise the fault of a label such as `Total`, unless `values` vouches for it."""
        if self.meaning(cell) is None:
            raise self._doubt(
                cell,
                f"so the row seems to sum up others; leave it out with {self._dropping(cell)}. "
                f"If it is a row like the rest, set {self._mapping(cell)}",
            )

    def number(self, cell: str) -> float | None:
        """Its value, or None if it is no number."""
        text = self.text(cell)
        point, comma = cells.readings(text)
        if point is None or comma is None or point == comma:
            return comma if point is None else point
        if text is not cell or isinstance(text, cells.StoredNumber):
            return point
        decimal = self._keys.decimal or self._decimal_elsewhere or ("." if "." in text else None)
        if decimal is None:
            raise self._doubt(
                cell,
                f'which may be {comma:g} or {point:g}; set `decimal: ","` for the first, or '
                '`decimal: "."` for the second',
            )
        return point if decimal == "." else comma

    @cached_property
    def _decimal_elsewhere(self) -> str | None:
        """The decimal mark of the first cell that can be read only one way, as `12,5` can."""
        for cell in self._all_cells():
            point, comma = cells.readings(cell)
            if (point is None) != (comma is None) and not isinstance(cell, cells.StoredNumber):
                return "," if point is None else "."
        return None

    def amount(self, cell: str) -> float | None:
        """A number, or a word for yes or no; None if it is neither."""
        value = cells.flag(self.text(cell))
        return self.number(cell) if value is None else value

    def seconds(self, cell: str) -> float | None:
        """A number, a clock's reading, or an ISO 8601 date and time; None if it is none of them."""
        text, time_format = self.text(cell), self._keys.time_format
        if ":" not in text and (value := self.number(cell)) is not None:
            return value
        if not (parts := cells.clock(text)):
            return cells.timestamp(text)
        # Excel takes a typed 14:05 for hours and minutes, and shows a typed 25:10 as 25:10:00.
        is_lengthened = len(parts) == 3 and parts[0] >= 24 and not parts[2]
        is_doubtful = is_lengthened and self._has_short_clocks
        if time_format is None and (is_doubtful or isinstance(text, cells.HoursAndMinutes)):
            raise self._doubt(
                cell,
                "which Excel holds as hours and minutes, even if minutes and seconds were typed; "
                'say which with `time_format: "mm:ss"` or `time_format: "hh:mm"`',
            )
        if time_format == "mm:ss" and is_lengthened:
            parts = parts[:2]
        elif time_format == "hh:mm" and len(parts) == 2:
            parts = [*parts, 0.0]
        return sum(part * 60.0**place for place, part in enumerate(reversed(parts)))

    @cached_property
    def _has_short_clocks(self) -> bool:
        return any(cell.count(":") == 1 for cell in self._all_cells())

    def date(self, cell: str) -> dt.date | None:
        """A date with its year; None if it is none."""
        text, given = self.text(cell), self._keys.date_format
        if _ISO_DATE.fullmatch(text):  # as a workbook's dates are, whatever it shows
            given = "%Y-%m-%d"
        if given:
            moment = dates.parse_date(text, given) if dates.has_year(given) else None
            return moment and moment.date()
        own = [*filter(dates.has_year, dates.date_formats([text]))]
        formats = [each for each in own if each in self._date_formats] or own
        found = {dated.date for each in formats if (dated := dates.find_date(text, each))}
        if len(found) > 1:
            raise self._doubt(
                cell,
                f"which may be {' or '.join(sorted(map(str, found)))}; say which with a "
                '`date_format`, such as "%d/%m/%Y" or "%m/%d/%y"',
            )
        return next(iter(found), None)

    @cached_property
    def _date_formats(self) -> list[str]:
        written = (cell for cell in self._all_cells() if not cells.is_missing(cell))
        return dates.date_formats(cell for cell in written if not _ISO_DATE.fullmatch(cell))

    def _doubt(self, cell: str, rest: str) -> InvalidInput:
        return invalid(f"{self.key} is {cell[:40]!r}, {rest}")

    def _mapping(self, cell: str, meaning: str = "") -> str:
        return f"`values: {{{_typed(self.key)}: {{{_typed(cell)}: {meaning or _typed(cell)}}}}}`"

    def _dropping(self, cell: str) -> str:
        return f"`drop: {{{_typed(self.key)}: {_typed(cell)}}}`"


def is_one_line(name: str) -> bool:
    """Whether a name is one line of allowed length, with no control character."""
    return 0 < len(name) <= MAX_NAME_LENGTH and not _CONTROL.search(name)


def require_value(cell: str) -> str:
    """The cell, unless it is a formula that was never calculated."""
    if isinstance(cell, cells.EmptyFormula):
        raise invalid(
            f"cell {cell} is a formula with no stored value; open the workbook in Excel or "
            "LibreOffice and save it, which stores the values"
        )
    return cell


def _typed(text: str) -> str:
    """As it is typed in YAML."""
    is_plain = re.fullmatch(r"[A-Za-z][\w ]*", text) and text.lower() != "null"
    return text if is_plain else "'" + text.replace("'", "''") + "'"
