"""Open the files that a pattern of `visits` means."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from trialflow.operations.behaviour.spec.advice import IF_TRIALS
from trialflow.operations.behaviour.spec.section import VisitFiles
from trialflow.operations.cohorts.sources import OtherFiles, data_tables
from trialflow.specs.faults import InvalidInput, invalid
from trialflow.user_tables.formats import Source
from trialflow.user_tables.header import NoHeader
from trialflow.user_tables.table import Table

COLUMNS = ("arm", "subject", "session", "reward", "time", "group")
"""Those that a visit file can have."""


def visit_tables(
    keys: VisitFiles, folder: Path, others: OtherFiles, warnings: list[str]
) -> Iterator[tuple[Table, dict[str, str]]]:
    """Each table, with what its path says for `{subject}` and `{session}`."""
    return data_tables(keys, folder, others, "arm", partial(_visit_table, keys), warnings)


def _visit_table(keys: VisitFiles, path: Path, source: Source | None) -> Table:
    """The table, or an error that says if it has choices in place of arms."""
    try:
        return Table(path, keys, COLUMNS, "arm", source)
    except NoHeader as error:
        try:
            Table(path, keys, (*COLUMNS, "choice"), "choice")
        except InvalidInput:
            raise error from None
        raise NoHeader(invalid(f"{error}. {IF_TRIALS}").faults) from None
