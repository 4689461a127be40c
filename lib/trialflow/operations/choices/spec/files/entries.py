"""Read the files of one entry of `trials` into rows."""

import math
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from trialflow.jobs.attachments import Values
from trialflow.operations.choices.spec.arithmetic import columns_in
from trialflow.operations.choices.spec.files.cell_values import ColumnCells, RowFault, each_read
from trialflow.operations.choices.spec.files.rows import EntryRows, FileRows, stacked
from trialflow.operations.choices.spec.names import OURS, TAKEN, keyed_columns, loose
from trialflow.operations.choices.spec.section import ChoicesSection, TrialFiles
from trialflow.operations.cohorts.naming import LABELS, FileLabels
from trialflow.operations.cohorts.sources import OtherFiles, data_tables
from trialflow.specs.faults import InvalidInput
from trialflow.user_tables import cells
from trialflow.user_tables.columns import Column
from trialflow.user_tables.formats import PARQUET_SUFFIXES, Source
from trialflow.user_tables.header import NoHeader
from trialflow.user_tables.table import Table

MAX_TRIALS, MAX_CELLS = 2_000_000, 50_000_000
"""Of one operation."""

_COUNTERS = {
    *("trial", "trials", "trialn", "trialno", "trialnr", "trialnum", "trialnumber"),
    *("trialidx", "trialindex", "trialcount", "trialinsession", "ntrial", "itrial"),
}
"""What a column that numbers the trials is called, without marks between its words."""


@dataclass
class FileReader:
    """Reads the entries of one operation, whose variables share their spellings."""

    section: ChoicesSection
    folder: Path
    others: OtherFiles
    warnings: list[str] = field(default_factory=list)
    """Of what rigs' files hold beside their trials."""
    _spellings: dict[str, str] = field(default_factory=dict)
    _trials: int = 0
    _cells: int = 0

    def read(self, keys: TrialFiles) -> EntryRows:
        """The rows of an entry's files, before anything is derived."""
        rows, parts = EntryRows(keys), []
        expressions = filter(None, (*keys.derive.values(), self.section.where))
        used = {loose(name) for text in expressions for name in columns_in(text)}
        used |= {loose(name) for _, name in keyed_columns(self.section)}
        opened = partial(_opened, keys)
        tables = data_tables(keys, self.folder, self.others, "choice", opened, self.warnings)
        for table, named in tables:
            start, labels = len(rows), FileLabels(table, named, keys.subject)
            texts = self._cells_of(table, rows)
            _refuse_column_as_subject(table, texts, keys.subject)
            unnamed = [key for key in labels.lacking if key not in keys.derive]
            rows.files.append(
                FileRows(table.path, range(start, len(rows)), table.filtered, unnamed)
            )
            parts.append(self._columns(table, texts, labels, rows, used))
        rows.columns = stacked(parts, [len(file.span) for file in rows.files])
        if "trial" not in keys.columns:
            counters = (name for name in rows.headings if loose(name).replace("_", "") in _COUNTERS)
            rows.counter = rows.headings.get(next(counters, ""))
        elif heading := keys.columns["trial"]:
            rows.counter = rows.find(heading)
        return rows

    def _cells_of(self, table: Table, rows: EntryRows) -> list[Sequence[str]]:
        """The cells of each of its columns. It adds the rows' numbers to `rows`."""
        width = len(table.header)
        most = min(MAX_TRIALS - self._trials, (MAX_CELLS - self._cells) // width)
        if not (table.keys.keep or table.keys.drop) and _least_rows(table.path) > most:
            raise _too_large(table)
        found = []
        for number, row in table.rows():
            rows.numbers.append(number)
            found.append(row)
            if len(found) > most:
                raise _too_large(table)
        self._trials += len(found)
        self._cells += len(found) * width
        columns: list[Sequence[str]] = [*zip(*found, strict=False)]
        return columns[:width] or [()] * width

    def _columns(
        self,
        table: Table,
        texts: list[Sequence[str]],
        labels: FileLabels,
        rows: EntryRows,
        used: set[str],
    ) -> Mapping[str, Values]:
        keys, start = rows.keys, rows.files[-1].span.start

        def fault(message: str, position: int) -> InvalidInput:
            return rows.fault(message, start + position)

        # The file's own column is a mere variable where ours is derived, often from it.
        ours = {key: at for key, at in table.at.items() if key in OURS and key not in keys.derive}
        if "choice" not in (*ours, *keys.derive):
            raise table.fault(
                "none of its columns is the choice; name it in `columns` or `header`, or make it "
                "with `derive`. `trialflow describe FILE` shows the columns"
            )
        columns: dict[str, Values] = {}
        for key in (key for key in LABELS if key not in keys.derive or key not in table.at):
            own = texts[ours[key]] if key in ours else [""] * len(texts[0])
            columns[key] = each_read(own, partial(labels.label, key), fault)
        for key, at in ours.items():
            rows.headings.setdefault(table.header[at], key)
            if key not in LABELS:
                _refuse_times(table, key, at)
                columns[key] = _cells(table, at, texts, fault).ours(key, self.section.options)
        columns |= _correctness(table, keys, ours, texts)
        for at, name in self._variables(table, {*ours.values()}, used):
            own_names = [table.header[at], *(key for key in table.at if table.at[key] == at)]
            is_used = not used.isdisjoint(map(loose, (name, *own_names)))
            columns[name] = _cells(table, at, texts, fault).variable(is_used)
            for each in own_names:
                rows.headings.setdefault(each, name)
        return columns

    def _variables(self, table: Table, ours: set[int], used: set[str]) -> Iterator[tuple[int, str]]:
        """The position and name of each other column. `Side` in one file is `side` in the next."""
        alike, names = Counter(map(loose, table.header)), {*TAKEN}
        for at, heading in enumerate(table.header):
            if at in ours or not heading:
                continue
            if loose(heading) in used and table.header.count(heading) > 1:
                table.find(heading)  # which refuses it
            name = str(heading)
            if alike[loose(name)] == 1:
                name = self._spellings.setdefault(loose(name), name)
            while name in names or name.lower() in TAKEN:
                name = f"file_{name}"
            names.add(name)
            yield at, name


def _opened(keys: TrialFiles, path: Path, source: Source | None) -> Table:
    """Where the choice is derived, any column that the keys name shows which row is the header."""
    ours = (*OURS, "trial")
    if source or "choice" not in keys.derive:
        return Table(path, keys, ours, "choice", source)
    read = [name for text in keys.derive.values() for name in columns_in(text)]
    named = [key for key, heading in keys.columns.items() if heading]
    for name in dict.fromkeys((*named, *read, *ours)):
        try:
            return Table(path, keys, ours if name in ours else (*ours, name), name)
        except NoHeader:
            continue
    return Table(path, keys, (*ours, *read[:1]), (*read, "choice")[0])


def _refuse_column_as_subject(table: Table, texts: list[Sequence[str]], name: str | None) -> None:
    """`subject: monkey` would pool the monkeys of the column that is called so."""
    if name and (at := table.find(name)) is not None and len({*texts[at]} - {""}) > 1:
        raise table.fault(
            f"`subject: {name}` would make one subject of all its rows, but its column {name} "
            f"varies; write `columns: {{subject: {name}}}` instead, or choose another name"
        )


def _refuse_times(table: Table, key: str, at: int) -> None:
    if key in ("choice", "reward", "correct") and table.holds_times(at):
        name = table.header[at]
        raise table.fault(
            f"{name} holds times, so it cannot be `{key}`; ask whether it occurred, as in "
            f'`derive: {{{key}: "not missing({name})"}}`'
        )


def _correctness(
    table: Table, keys: TrialFiles, ours: Mapping[str, int], texts: list[Sequence[str]]
) -> dict[str, Values]:
    """A column `correct` that is taken for the choice is still `correct`, if it is yes or no."""
    at = ours.get("choice")
    if at is None or loose(table.header[at]) != "correct" or "correct" in keys.columns:
        return {}
    column = Column("correct", {}, keys)
    amounts = {cell: column.amount(cell) for cell in {*texts[at]} if not cells.is_missing(cell)}
    found = {*amounts.values()}
    if "correct" in keys.derive or not (found <= {0, 1} or found <= {-1, 1}):
        return {}
    meant = {cell: float(amount == 1) for cell, amount in amounts.items()}
    return {"correct": array("d", (meant.get(cell, math.nan) for cell in texts[at]))}


def _cells(table: Table, at: int, texts: list[Sequence[str]], fault: RowFault) -> ColumnCells:
    return ColumnCells(table.column(at), texts[at], fault, table.keys.decimal)


def _least_rows(path: Path) -> int:
    """About how many rows a large file has, where that shows without reading them; or else 0."""
    if path.suffix.lower() in PARQUET_SUFFIXES:
        import pyarrow.parquet as pq

        return int(pq.read_metadata(path).num_rows)
    is_large = path.suffix.lower() == ".csv" and path.stat().st_size > 1_000_000
    return path.read_bytes().count(b"\n") - 100 if is_large else 0


def _too_large(table: Table) -> InvalidInput:
    return table.fault(
        f"with it the operation passes the limit of {MAX_TRIALS:,} trials or {MAX_CELLS:,} cells; "
        "split the operation, or read fewer rows with `keep`"
    )
