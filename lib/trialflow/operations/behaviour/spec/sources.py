"""The files that a pattern of `visits` means: not those that the experiment names otherwise."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from trialflow.operations.behaviour.spec.advice import IF_TRIALS
from trialflow.operations.behaviour.spec.section import VisitFiles
from trialflow.specs.faults import InvalidInput, invalid
from trialflow.user_tables import cells
from trialflow.user_tables.finding import find_files
from trialflow.user_tables.header import NoHeader
from trialflow.user_tables.keys import TableFiles
from trialflow.user_tables.table import Table

COLUMNS = ("arm", "subject", "session", "reward", "time", "group")
"""Those that a visit file can have."""

OtherFiles = Mapping[Path, TableFiles | None]
"""Files with another purpose, by their resolved paths, with the keys of those that hold groups."""


def other_files(paths: Iterable[Path], groups: Iterable[TableFiles], folder: Path) -> OtherFiles:
    """The tables of `groups`, and `paths`, which never hold visits."""
    found: dict[Path, TableFiles | None] = {}
    for keys in groups:
        with suppress(InvalidInput):  # it is reported where the table is read
            found |= {path.resolve(): keys for path, _ in find_files(keys.files, folder)}
    return found | dict.fromkeys(path.resolve() for path in paths)


def visit_tables(
    keys: VisitFiles, folder: Path, others: OtherFiles
) -> Iterator[tuple[Table, dict[str, str]]]:
    """Each table, with what its path says for `{subject}` and `{session}`."""
    found = find_files(keys.files, folder)
    shared = {path: others[real] for path, _ in found if (real := path.resolve()) in others}
    for path, named in found:
        if path not in shared or len(shared) == len(found):
            yield _visit_table(path, keys), named
        elif _may_hold_visits(keys, shared[path]):
            with suppress(NoHeader):
                yield Table(path, keys, COLUMNS, "arm"), named


def _visit_table(path: Path, keys: VisitFiles) -> Table:
    """The table, or an error that says if it has choices in place of arms."""
    try:
        return Table(path, keys, COLUMNS, "arm")
    except NoHeader as error:
        try:
            Table(path, keys, (*COLUMNS, "choice"), "choice")
        except InvalidInput:
            raise error from None
        raise invalid(f"{error}. {IF_TRIALS}") from None


def _may_hold_visits(keys: VisitFiles, other: TableFiles | None) -> bool:
    """One file may have visits and groups, if a header of its own shows the arms.

    A column `arm` that is read as something else, such as the arm of a study, does not count.
    """
    if other is None or keys.header:
        return False
    taken = {cells.heading(name) for name in other.columns.values() if name}
    return cells.heading(keys.columns.get("arm") or "arm") not in taken
