"""A checked `choices` operation: its subjects' trials, and the models to fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from trialflow.operations.choices.spec.models import Model
from trialflow.operations.choices.spec.section import ChoicesSection
from trialflow.operations.choices.spec.subjects import SubjectTrials
from trialflow.operations.choices.spec.tasks.conditions import Condition
from trialflow.operations.choices.spec.tasks.fitted import FittedTask
from trialflow.specs.paths import portable
from trialflow.specs.resolution import ResolvedTarget
from trialflow.specs.schema import to_data


@dataclass(frozen=True)
class ChoicesPlan:
    """A `choices` operation with its files read, and its conditions and models found."""

    operation: ClassVar[str] = "choices"

    id: str
    section: ChoicesSection
    options: tuple[str, ...]
    models: tuple[Model, ...]
    subjects: Mapping[str, SubjectTrials]
    """Those of the files, by name, without the sessions that are excluded."""
    files: tuple[tuple[Path, Mapping[str, int]], ...]
    """What became of each file's rows: one of the `STATUSES`, `filtered` or `excluded`."""
    groups: Mapping[str, str]
    warnings: tuple[str, ...]
    absences: tuple[Mapping[str, Any], ...] = ()
    """The rows of the table `sessions` for those that are excluded or missing."""
    simulated: tuple[Condition, ...] = ()
    task: FittedTask | None = None

    @property
    def conditions(self) -> tuple[ResolvedTarget, ...]:
        """Those whose blocks are subjects."""
        return tuple(condition.target for condition in self.simulated)

    def request_data(self) -> dict[str, Any]:
        """The operation as it was asked for, for its record."""
        data = to_data(self.section)
        for files in filter(None, (*data["trials"], data["groups"])):
            files["files"] = portable(files["files"])
        if self.task and self.task.task.written:
            request = self.task.task.request()
            return {self.operation: data, "tasks": {request.name: request.to_data()["written"]}}
        return {self.operation: data}

    def size(self) -> str:
        """Its subjects and models, in a few words."""
        trials = sum(map(len, self.subjects.values()))
        simulated = sum(len(condition.subjects) for condition in self.simulated)
        parts = {
            f"{len(self.subjects):,} in files ({trials:,} trials)": self.subjects,
            f"{simulated:,} simulated": simulated,
        }
        subjects = ", ".join(text for text, given in parts.items() if given)
        return f"subjects: {subjects}; models: {len(self.models)}"
