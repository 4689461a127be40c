"""A planned job. It is named by the digest of a spec that holds all it depends on."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from trialflow.operations.digests import digest


@dataclass(frozen=True)
class Job:
    stage: str
    """The name of the rule that runs it."""
    settings: Mapping[str, Any]
    needs: tuple["Job", ...] = ()
    seconds: float = 0.0
    """One core's time for the simulation in it, by the cost model."""
    threads: int = 1

    @functools.cached_property
    def spec(self) -> dict[str, Any]:
        needs = [[job.stage, job.name] for job in self.needs]
        return {"settings": self.settings, "needs": needs, "threads": self.threads}

    @functools.cached_property
    def name(self) -> str:
        return digest(self.spec)
