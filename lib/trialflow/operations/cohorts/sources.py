"""The files that a pattern means: not those that the experiment names for another purpose."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from trialflow.specs.faults import InvalidInput
from trialflow.user_tables import cells
from trialflow.user_tables.finding import find_files
from trialflow.user_tables.formats import Source
from trialflow.user_tables.header import NoHeader
from trialflow.user_tables.keys import TableFiles
from trialflow.user_tables.rigs.keys import RigFiles
from trialflow.user_tables.rigs.sources import RigSources
from trialflow.user_tables.table import Table

OtherFiles = Mapping[Path, TableFiles | None]
"""Files with another purpose, by their resolved paths, with the keys of those that hold groups."""


def other_files(paths: Iterable[Path], sections: Iterable[object], folder: Path) -> OtherFiles:
    """The tables of `groups` in the operations' `sections`, and `paths`, which hold no data."""
    found: dict[Path, TableFiles | None] = {}
    for keys in (getattr(section, "groups", None) for section in sections):
        if isinstance(keys, TableFiles):
            with suppress(InvalidInput):  # it is reported where the table is read
                found |= {path.resolve(): keys for path, _ in find_files(keys.files, folder)}
    return found | dict.fromkeys(path.resolve() for path in paths)


def data_tables(
    keys: RigFiles,
    folder: Path,
    others: OtherFiles,
    required: str,
    open: Callable[[Path, Source | None], Table],
    warnings: list[str],
) -> Iterator[tuple[Table, dict[str, str]]]:
    """Each table with the column `required`, and what its path says for subject and session.

    `open` is given the source of a rig's file. What those hold beside rows is added to `warnings`.
    """
    found = find_files(keys.files, folder)
    shared = {path: others[real] for path, _ in found if (real := path.resolve()) in others}
    if len(shared) == len(found):
        shared = {}
    rigs = RigSources([path for path, _ in found if path not in shared], keys)
    for path, named in found:
        if path not in shared:
            yield open(path, rigs.source(path)), named
        elif not keys.format and _may_hold_data(keys, shared[path], required):
            with suppress(NoHeader):
                yield open(path, None), named
    warnings += rigs.warnings()


def _may_hold_data(keys: TableFiles, other: TableFiles | None, required: str) -> bool:
    """One file may have data and groups, if a header of its own shows the required column.

    One of that name that is read as something else, such as the arm of a study, does not count.
    """
    if other is None or keys.header:
        return False
    taken = {cells.heading(name) for name in other.columns.values() if name}
    return cells.heading(keys.columns.get(required) or required) not in taken
