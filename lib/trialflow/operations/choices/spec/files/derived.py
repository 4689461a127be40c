"""Add the columns of `derive` to an entry's rows."""

from array import array
from collections.abc import Iterable, Iterator, Sequence

from trialflow.jobs.attachments import Values
from trialflow.operations.choices.spec.arithmetic import (
    Operand,
    as_texts,
    columns_in,
    evaluate,
    is_text,
    numbered_choices,
    sought_texts,
)
from trialflow.operations.choices.spec.files.cell_values import ColumnCells
from trialflow.operations.choices.spec.files.rows import EntryRows
from trialflow.operations.choices.spec.names import OURS
from trialflow.specs.faults import InvalidInput, invalid
from trialflow.user_tables import cells
from trialflow.user_tables.columns import Column

IF_TEXT = "if it is text, put it in quotes"


def up_to_choice(rows: EntryRows) -> list[str]:
    """The derived columns that are needed before the options can be known."""
    names = [*rows.keys.derive]
    return names[: names.index("choice") + 1] if "choice" in names else []


def derive(rows: EntryRows, names: Iterable[str], options: Sequence[str]) -> None:
    """Add these of the entry's derived columns, in turn."""
    for name in names:
        try:
            rows.columns[name] = _column(rows, name, options)
        except InvalidInput as error:
            raise invalid(str(error), "derive", name) from None


def _column(rows: EntryRows, name: str, options: Sequence[str]) -> Values:
    keys, text = rows.keys, rows.keys.derive[name]
    operands: dict[str, Operand] = {}
    for each in columns_in(text):
        own = rows.columns[found := rows.require(each, IF_TEXT)]
        operands[each] = numbered_choices(as_texts(own), options) if found == "choice" else own
    with rows.naming_the_row():
        values = evaluate(text, operands, len(rows))
    own = [*values] if is_text(values) else array("d", map(_rounded, values))
    # `values` explain a file's column if there is one, and else the derived one.
    meanings = {} if name in rows.headings else keys.values.get(name, {})
    is_amount = name in ("reward", "correct", "rt") and not (is_text(own) or meanings)
    if name not in OURS or is_amount:
        return own
    column = Column(name, meanings, keys)
    return ColumnCells(column, as_texts(own), rows.fault, ".").ours(name, options)


def unmatched_texts(rows: EntryRows, where: str | None) -> Iterator[str]:
    """Warn of a text in an expression that no cell has, since it may be misspelt."""
    for text in filter(None, (*rows.keys.derive.values(), where)):
        for name, word in sought_texts(text):
            found = {*as_texts(rows.columns.get(rows.find(name) or "", []))} - {""}
            if found and cells.comparable(word) not in map(cells.comparable, found):
                listed = ", ".join(each[:40] for each in sorted(found)[:8])
                yield f"In {rows.keys.files}, {name} is never {word!r}, but {listed}."


def _rounded(value: float) -> float:
    """So that 0.7 - 0.4 is the same stimulus as 0.3, and -0 as 0. Clocks keep all their digits."""
    return (float(f"{value:.12g}") if abs(value) < 1e6 else value) + 0.0
