"""A job, as it is planned and as it runs. Its name is the digest of all that it depends on."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from trialflow.operations.digests import digest
from trialflow.workflow.locations import Workspace

START_SECONDS = 3.0
"""A job's imports and compilation, or Quarto."""


GATHER_CODE = (
    "trialflow.analysis",
    "trialflow.operations",
    "trialflow.records",
    "trialflow.specs.catalogue.analysis_readings",
    "trialflow.specs.catalogue.probes",
    "trialflow.specs.readings",
)


class Cost(NamedTuple):
    """What a job takes, by a fixed model of its work. None of it changes a result."""

    seconds: float = 0.0
    """One core's time, beside START_SECONDS."""
    threads: int = 1
    memory: float = 0.0
    """Bytes, beside those of the interpreter and its libraries."""
    disk: float = 0.0
    """The bytes that it leaves."""
    gpu: bool = False
    compiling: float = 0.0
    """The seconds that it takes to compile all its programs but the first, on any cores."""


@dataclass(frozen=True)
class Job:
    stage: str
    """The name of the rule that runs it."""
    settings: Mapping[str, Any]
    needs: tuple["Job", ...] = ()
    cost: Cost = Cost()  # noqa: RUF009
    stores: tuple[str, ...] = ()
    """The folders of chunks that it fills, as far as they are known before it runs."""

    def __post_init__(self) -> None:
        self.name  # noqa: B018 - named at once, so that a long chain never recurses

    @property
    def _identity(self) -> dict[str, Any]:
        return {"settings": self.settings, "needs": [[job.stage, job.name] for job in self.needs]}

    @property
    def spec(self) -> dict[str, Any]:
        return self._identity | {"cost": self.cost._asdict(), "stores": self.stores}

    @functools.cached_property
    def name(self) -> str:
        return digest(self._identity)


@dataclass(frozen=True)
class RunningJob:
    workspace: Workspace
    settings: dict[str, Any]
    needs: list[tuple[str, str]]
    output: Path
    threads: int

    def inputs(self, stage: str) -> list[Path]:
        return [self.workspace.output(*need) for need in self.needs if need[0] == stage]


def table_cost(rows: float, held: float) -> Cost:
    """Of gathering so many rows, of which `held` are in memory at once."""
    return Cost(5e-5 * rows, 1, 3_000 * held, 800 * rows)


def core_seconds(jobs: list[Job]) -> float:
    return sum(START_SECONDS + job.cost.seconds + job.cost.compiling for job in jobs)
