"""A checked `behaviour` operation: whose sessions it analyses, and under which rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from trialflow.specs.behaviour.layout import Layout
from trialflow.specs.behaviour.section import BehaviourSection
from trialflow.specs.behaviour.visits import Sitting
from trialflow.specs.maze.protocols import Protocol
from trialflow.specs.paths import portable
from trialflow.specs.resolution import ResolvedTarget
from trialflow.specs.schema import to_data


class FileSession(NamedTuple):
    number: int
    sitting: Sitting
    name: str | None
    protocol: Protocol | None
    """With its sequence. Both are None for a session without a rule."""
    layout: Layout = Layout()


class Absence(NamedTuple):
    subject: str
    session: int
    status: str
    """`missing` or `excluded`."""
    reason: str


@dataclass(frozen=True)
class BehaviourPlan:
    operation: ClassVar[str] = "behaviour"

    id: str
    section: BehaviourSection
    animals: Mapping[str, tuple[FileSession, ...]]
    """Those of the visit files."""
    subjects: tuple[str, ...]
    """Those of the rig."""
    conditions: tuple[ResolvedTarget, ...]
    groups: Mapping[str, str]
    excluded: Mapping[tuple[str, int | None], str]
    """The reason for each subject and session, or for None, all of its sessions."""
    absences: tuple[Absence, ...]
    """Among the sessions of the visit files."""
    files: tuple[tuple[Path, Mapping[str, int]], ...]
    warnings: tuple[str, ...]

    def exclusion(self, subject: str, session: int) -> str | None:
        return self.excluded.get((subject, session)) or self.excluded.get((subject, None))

    def request_data(self) -> dict[str, Any]:
        data = to_data(self.section)
        for files in filter(None, (*data["visits"], data["groups"])):
            files["files"] = portable(files["files"])
        return {"behaviour": data}

    def size(self) -> str:
        visits = sum(len(each.sitting.arms) for own in self.animals.values() for each in own)
        models = sum(target.evaluation.n_trials for target in self.conditions)
        parts = {
            f"{len(self.animals):,} in files ({visits:,} visits)": self.animals,
            f"{len(self.subjects):,} with journals": self.subjects,
            f"{models:,} simulated": models,
        }
        return "subjects: " + ", ".join(text for text, given in parts.items() if given)
