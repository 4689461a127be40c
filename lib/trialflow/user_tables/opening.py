"""Open the files of one pattern, whether they are plain tables or rigs' own files."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from trialflow.user_tables.rigs.keys import RigFiles
from trialflow.user_tables.rigs.sources import RigSources
from trialflow.user_tables.table import Table


class Tables:
    """The files that one entry names."""

    def __init__(self, paths: Sequence[Path], keys: RigFiles) -> None:
        self._keys, self._rigs = keys, RigSources(paths, keys)

    def open(self, path: Path, ours: Collection[str], required: str | None) -> Table:
        """One of them, as `Table` takes it."""
        return Table(path, self._keys, ours, required, self._rigs.source(path))

    def warnings(self) -> Iterator[str]:
        """What rigs' files hold that is in no row. Ask once they have all been opened."""
        return self._rigs.warnings()
