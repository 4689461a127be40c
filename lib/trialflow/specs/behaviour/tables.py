"""Find tables by a pattern, and read them: text with any usual separator, xlsx or Parquet."""

import csv
import glob
import io
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from trialflow.specs.behaviour import cells
from trialflow.specs.behaviour.section import TableFiles
from trialflow.specs.faults import InvalidInput, invalid, nearest, unknown

MAX_FILE_BYTES = 200_000_000
MAX_FILES = 20_000
TITLE_ROWS = 50
"""How far down the header may stand."""

Row = tuple[int, list[str]]
"""Its number, as an editor or a spreadsheet shows it, and its cells."""

_FIELD = re.compile(r"(\{[^{}]*\}|\*\*/|\*)")


def find_files(pattern: str, folder: Path) -> list[tuple[Path, dict[str, str]]]:
    """Each file, with what its path says for `{subject}` and `{session}`, in natural order."""
    globbed: list[str] = []
    matched: list[str] = []
    for piece in _FIELD.split(Path(pattern).expanduser().as_posix()):
        if piece in ("{subject}", "{session}"):
            field, seen = piece[1:-1], f"(?P<{piece[1:-1]}>" in "".join(matched)
            matched.append(f"(?P={field})" if seen else f"(?P<{field}>[^/]+?)")
        elif piece.startswith("{") and piece.endswith("}"):
            raise invalid(unknown("field", piece, ["{subject}", "{session}"]), "files")
        else:
            matched.append({"*": "[^/]*", "**/": "(?:.*/)?"}.get(piece, re.escape(piece)))
        is_field = _FIELD.fullmatch(piece)
        globbed.append(piece if piece == "**/" else "*" if is_field else glob.escape(piece))
    names = glob.iglob("".join(globbed), root_dir=folder, recursive=True)  # noqa: PTH207
    found = []
    for name in (Path(each).as_posix() for each in names):
        match = re.fullmatch("".join(matched), name)
        if match and (folder / name).is_file() and not Path(name).name.startswith("~$"):
            found.append((folder / name, match.groupdict()))
        if len(found) > MAX_FILES:
            raise invalid(f"matches more than {MAX_FILES:,} files; narrow it", "files")
    if not found:
        raise invalid(
            f"no file is at {folder / pattern}; give a path from this file's folder", "files"
        )
    return sorted(found, key=lambda each: re.sub(r"\d+", lambda m: m[0].zfill(20), str(each[0])))


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: Iterator[Row]
    """Those below the header that are not blank."""

    def column(self, name: str) -> int | None:
        found = [
            n for n, each in enumerate(self.header) if cells.heading(each) == cells.heading(name)
        ]
        if len(found) > 1:
            raise self.fault(f"it has {len(found)} columns called {name!r}; rename all but one")
        return found[0] if found else None

    def require(self, name: str, remedy: str) -> int:
        if (position := self.column(name)) is None:
            guess = nearest(name, self.header)
            advice = f"did you mean {guess!r}?" if guess else remedy
            raise self.fault(
                f"it has no column {name!r}, but {', '.join(self.header[:20])}; {advice}"
            )
        return position

    def ours(self, keys: TableFiles, known: Collection[str]) -> dict[str, int]:
        """The position of each of our columns that it has."""
        for key in keys.columns:
            if key not in known:
                raise invalid(unknown("column of ours", key, known), "columns", key)
        taken = {cells.heading(name) for name in keys.columns.values() if name}
        found = {
            key: self.column(key) for key in known if key not in keys.columns and key not in taken
        }
        found |= {
            k: self.require(name, "correct `columns`") for k, name in keys.columns.items() if name
        }
        return {key: position for key, position in found.items() if position is not None}

    def fault(self, message: str, row: int | None = None) -> InvalidInput:
        return invalid(f"{self.path}{f', row {row}' if row else ''}: {message}")


def read_table(path: Path, keys: TableFiles, anchor: str) -> Table:
    """The header is the first row that has our column `anchor`. What stands above is a title."""
    label = keys.columns.get(anchor) or anchor
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise invalid(f"it is larger than {MAX_FILE_BYTES // 10**6} MB; split it")
        read = _READERS.get(path.suffix.lower(), _text_rows)
        rows = _filled(read(path, keys, cells.heading(label)))
        top = [*islice(rows, TITLE_ROWS)]
        header, below = (list(keys.header), top) if keys.header else _split(top, anchor, label)
    except InvalidInput as error:
        raise invalid(f"{path}: {error}") from None
    except OSError as error:
        raise invalid(
            f"{path} cannot be read ({error.strerror}); close it in other programs"
        ) from None
    return Table(path, header, _checked(path, header, chain(below, rows), exact=not keys.header))


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(row[1]))


def _split(top: list[Row], anchor: str, label: str) -> tuple[list[str], list[Row]]:
    widest = max((sum(map(bool, row)) for _, row in top), default=0)
    for position, (_, row) in enumerate(top):
        is_title = sum(map(bool, row)) == 1 < widest
        if cells.heading(label) in map(cells.heading, row) and not is_title:
            for number, above in top[:position]:
                if (
                    len(above) == len(row)
                    and cells.whole(above[[*map(cells.heading, row)].index(cells.heading(label))])
                    is not None
                ):
                    raise invalid(
                        f"row {number} looks like a visit, but is above the header; move it down, "
                        "or remove it"
                    )
            return row, top[position + 1 :]
    if not top:
        raise invalid("it is empty; remove it, or leave it out of `files`")
    number, row = next(each for each in top if sum(map(bool, each[1])) == widest)
    raise invalid(
        f"no header has a column {label!r} (row {number} is {', '.join(row[:12])[:200]}); name "
        f"it with `columns: {{{anchor}: NAME}}`, or give a `header` if the file has none"
    )


def _checked(path: Path, header: list[str], rows: Iterable[Row], exact: bool) -> Iterator[Row]:
    """Rows as wide as the header. Joined files repeat theirs, and that is no row of data."""
    width, spelt = len(header), [*map(cells.heading, header)]
    try:
        for number, row in rows:
            if exact and any(row[width:]):
                raise invalid(f"row {number} has more values than the header; check its separators")
            if row[:1] and not row[0][:1].isdigit() and [*map(cells.heading, row[:width])] == spelt:
                continue
            yield number, row + [""] * (width - len(row))
    except InvalidInput as error:
        raise invalid(f"{path}: {error}") from None


def _text_rows(path: Path, keys: TableFiles, anchor: str) -> Iterator[Row]:
    try:
        text = path.read_text(keys.encoding)
    except LookupError:
        raise invalid(f"{keys.encoding} is no encoding; use one such as cp1252 or utf-16") from None
    except UnicodeError:
        raise invalid(
            f"it is not {keys.encoding.removesuffix('-sig')} text; save it as CSV UTF-8, or give "
            "its `encoding`, such as cp1252 or utf-16"
        ) from None

    def merit(separator: str) -> tuple[bool, int]:
        """Whether it gives the header, and how many cells it cuts that or the first row into."""
        rows: list[list[str]] = []
        with suppress(InvalidInput):  # bad quotes are reported when the rows are read
            rows.extend(row for _, row in islice(_filled(_separated(start, separator)), TITLE_ROWS))
        headers = [row for row in rows if anchor in map(cells.heading, row) and not keys.header]
        return bool(headers), max(map(len, headers or rows[:1]), default=0)

    start = "".join(islice(io.StringIO(text), 4 * TITLE_ROWS))
    best = max(";\t,|", key=merit)
    if (
        merit(best)[1] < 2 <= merit(" ")[1]
        and merit(" ") > merit(best)
        and not _is_lone(start, anchor)
    ):
        best = " "
    return _separated(text, best)


def _is_lone(text: str, anchor: str) -> bool:
    """Whether the header is a single column, whose name may hold spaces."""
    return anchor in map(cells.heading, text.splitlines())


def _separated(text: str, separator: str) -> Iterator[Row]:
    lines = (line.strip() + "\n" if separator == " " else line for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=True)
    try:
        for row in reader:
            yield reader.line_num, [cell.strip() for cell in row]
    except csv.Error as error:
        raise invalid(f"row {reader.line_num}: {error}; check its quotes") from None


def _sheet_rows(path: Path, keys: TableFiles, anchor: str) -> Iterator[Row]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # of styles that it does not read
            book = openpyxl.load_workbook(
                io.BytesIO(path.read_bytes()), read_only=True, data_only=True
            )
    except OSError:
        raise
    except Exception as error:
        raise invalid(f"it is not a workbook ({error}); save it again as .xlsx") from None

    def rows(name: str) -> Iterator[Row]:
        book[name].reset_dimensions()  # some programs write a wrong size
        for number, values in enumerate(book[name].iter_rows(values_only=True), 1):
            yield number, [*map(cells.as_text, values)]

    def has_table(name: str) -> bool:
        top = [*islice(_filled(rows(name)), TITLE_ROWS)]
        return any(keys.header or anchor in map(cells.heading, row) for _, row in top)

    names = [sheet.title for sheet in book.worksheets]
    if keys.sheet and keys.sheet not in names:
        raise invalid(unknown("sheet", keys.sheet, names))
    chosen = [keys.sheet] if keys.sheet else [*filter(has_table, names)] or names[:1]
    if len(chosen) > 1:
        raise invalid(
            f"the sheets {', '.join(chosen)} all have such a table; list it once for each `sheet`"
        )
    return rows(chosen[0])


def _parquet_rows(path: Path, keys: TableFiles, anchor: str) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            yield 0, [] if keys.header else file.schema_arrow.names
            batches = (
                zip(*(c.to_pylist() for c in each.columns), strict=True)
                for each in file.iter_batches()
            )
            for number, values in enumerate(chain.from_iterable(batches), 1):
                yield number, [*map(cells.as_text, values)]
    except (pa.ArrowException, ValueError) as error:
        raise invalid(f"it cannot be read as Parquet ({error}); write it again") from None


def _unread_rows(path: Path, keys: TableFiles, anchor: str) -> Iterator[Row]:
    raise invalid(f"{path.suffix} files are not read; save it as .xlsx or CSV UTF-8")


_READERS: dict[str, Callable[[Path, TableFiles, str], Iterator[Any]]] = {
    **dict.fromkeys((".xlsx", ".xlsm"), _sheet_rows),
    **dict.fromkeys((".parquet", ".pq"), _parquet_rows),
    **dict.fromkeys((".xls", ".ods", ".mat", ".gz", ".zip"), _unread_rows),
}
