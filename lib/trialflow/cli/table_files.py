"""A table or a rig's file as text, for `trialflow describe FILE`."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from trialflow.specs.faults import InvalidInput, invalid
from trialflow.specs.schema import parse
from trialflow.user_tables import cells
from trialflow.user_tables.rigs.hints import format_hint
from trialflow.user_tables.rigs.keys import RigFiles
from trialflow.user_tables.rigs.sources import RigSources
from trialflow.user_tables.table import Table

_FEW_VALUES = 24
"""A column with no more than this is listed in full."""
_WIDTH, _CELL_WIDTH, _NAME_WIDTH, _VALUE_WIDTH = 100, 24, 32, 60
_FLAGS = (
    "format",
    "trial_starts",
    "times",
    "time_unit",
    "sheet",
    "separator",
    "encoding",
    "header",
)


def description(path: Path, given: Mapping[str, object], n_rows: int) -> list[str]:
    """The lines that show a file's columns and first rows. `given` are the keys of `RigFiles`."""
    try:
        return [*_lines(path, parse(RigFiles, {"files": path.name, **given}), n_rows)]
    except InvalidInput as error:
        message = "\n".join(map(_plain, str(error).split("\n")))
        if key := next((key for key in _FLAGS if f"`{key}" in message), None):
            message += f"\nHere each key is a flag, so `{key}` is --{key.replace('_', '-')}."
        raise invalid(message) from None


def _lines(path: Path, keys: RigFiles, n_rows: int) -> Iterator[str]:
    rigs = RigSources([path], keys)
    table = Table(path, keys, (), None, rigs.source(path))
    names = [_plain(name) or f"(column {n})" for n, name in enumerate(table.header, 1)]
    counts: list[Counter[str]] = [Counter() for _ in names]
    first: list[list[str]] = []
    for _, row in table.rows():
        for own, cell in zip(counts, row, strict=False):
            own[cell] += 1
        if len(first) < n_rows:
            first.append(row)
    rows, columns = _counted(counts[0].total(), "row"), _counted(len(names), "column")
    yield f"{_plain(str(path))} has {rows} and {columns}."
    if table.filtered:
        yield f"It also has {_counted(table.filtered, 'comment')}."
    yield from map(_plain, rigs.warnings())
    if not keys.format and (hint := format_hint(path)):
        yield f"It is read as a plain table. {hint}, which here is --format."
    yield "\nEach column's values, with the number of rows that have them:"
    width = min(max(map(len, names)), _NAME_WIDTH)
    for name, own in zip(names, counts, strict=True):
        wrapper = textwrap.TextWrapper(_WIDTH, f"  {name:{width}}  ", " " * (width + 4))
        wrapper.break_on_hyphens = wrapper.break_long_words = False
        yield wrapper.fill(_values(own)).replace("\0", " ")
    if first:
        yield f"\nThe first {_counted(len(first), 'row').removeprefix('1 ')}:"
        yield from _grid(names, first)


def _values(counts: Counter[str]) -> str:
    """A NUL stands for each space at which the line should not break."""
    numbers = {text: value for text in counts if (value := cells.number(text)) is not None}
    parts = []
    if len(numbers) > _FEW_VALUES:
        least, most = min(numbers, key=numbers.__getitem__), max(numbers, key=numbers.__getitem__)
        parts.append(f"numbers from {least} to {most} ({sum(counts[n] for n in numbers):,})")
    else:
        parts += [_item(text, counts) for text in sorted(numbers, key=numbers.__getitem__)]
    words = [text for text, _ in counts.most_common() if text and text not in numbers]
    listed = words if len(words) <= _FEW_VALUES else words[: _FEW_VALUES // 2]
    parts += [_item(text, counts) for text in listed]
    if rest := words[len(listed) :]:
        parts.append(f"{len(rest):,} others ({sum(counts[text] for text in rest):,})")
    if counts[""]:
        parts.append(f"empty ({counts['']:,})")
    return ", ".join(_plain(part).replace(" ", "\0") for part in parts) or "none"


def _item(text: str, counts: Counter[str]) -> str:
    shown = _short(text, _VALUE_WIDTH)
    return f"'{shown}' ({counts[text]:,})" if "," in shown else f"{shown} ({counts[text]:,})"


def _grid(names: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """As many columns side by side as fit, and then the next."""
    lines = [""] * (len(rows) + 1)
    for position, name in enumerate(names):
        column = [name, *(_short(row[position], _CELL_WIDTH) for row in rows)]
        width = max(map(len, column))
        if lines[0] and len(lines[0]) + 2 + width > _WIDTH:
            yield from (*map(str.rstrip, lines), "")
            lines = [""] * len(lines)
        lines = [f"{line}  {cell:{width}}" for line, cell in zip(lines, column, strict=True)]
    yield from map(str.rstrip, lines)


def _short(text: str, width: int) -> str:
    shown = _plain(text[: width + 1])
    return shown if len(shown) <= width else shown[: width - 1] + "…"


def _plain(text: str) -> str:
    """With escapes spelt out, so that a file's text cannot command the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
