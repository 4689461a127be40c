"""The sessions of a study that can be made into records. Journals are only ever read."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trialflow.rig.journal.archive import Archive
from trialflow.rig.journal.reading import parse_session
from trialflow.specs.faults import InvalidInput
from trialflow.specs.files.experiment import SESSIONS, SIMULATED_SESSIONS
from trialflow.specs.maze.study import MazeStudy
from trialflow.specs.paths import relative


@dataclass(frozen=True)
class Source:
    subject: str
    session: int
    journals: tuple[dict[str, Any], ...] = ()
    """Each file's path, size and checksum as it was found. None if it is to be simulated."""

    @property
    def record(self) -> str:
        folder = SESSIONS if self.journals else SIMULATED_SESSIONS
        return f"{folder}/{self.subject}/{self.session:03}"


def find_sessions(study: MazeStudy, results: Path) -> tuple[list[Source], list[str]]:
    """With warnings of the journals that are left out."""
    archive, warnings = Archive(study.raw_dir), []
    sources: list[Source] = []
    for subject in sorted(study.subjects):
        if study.is_simulated(subject):
            sources += (Source(subject, n + 1) for n in range(len(study.schedules[subject])))
        for number, paths in archive.sessions(subject).items():
            try:
                sources.append(Source(subject, number, tuple(_journals(paths, results))))
            except (InvalidInput, OSError) as error:
                warnings.append(f"Session {number} of {subject} is left out: {error}.")
        warnings += (
            f"{path} is left out, since a journal is named as session-001.jsonl is."
            for path in archive.strays(subject)
        )
    if not all(map(study.is_simulated, study.subjects)):
        warnings += (
            f"The journals in {folder} are left out, since {name} is not among the `subjects`."
            for name, folder in archive.subjects().items()
            if name not in study.subjects and archive.sessions(name)
        )
    return sources, warnings


def _journals(paths: list[Path], results: Path) -> Iterator[dict[str, Any]]:
    for path in paths:
        content = path.read_bytes()
        parse_session({path.name: content.partition(b"\n")[0]})  # refuses a later version
        yield {
            "path": relative(path.parent, results) + f"/{path.name}",
            "bytes": len(content),
            "sha256": hashlib.sha256(content).hexdigest(),
        }
