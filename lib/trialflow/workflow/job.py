"""A planned job. It is named by the digest of a spec that holds all it depends on."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from trialflow.operations.digests import digest
from trialflow.specs.faults import invalid

MAX_JOBS = 50_000
START_SECONDS = 3.0
"""A job's imports and compilation, or Quarto. Less work than this does not pay for another core."""
MAX_THREADS = 16


@dataclass(frozen=True)
class Job:
    stage: str
    """The name of the rule that runs it."""
    settings: Mapping[str, Any]
    needs: tuple["Job", ...] = ()
    seconds: float = 0.0
    """One core's time for the simulation in it, by the cost model."""
    threads: int = 1

    def __post_init__(self) -> None:
        self.name  # noqa: B018 - named at once, so that a long chain never recurses

    @functools.cached_property
    def spec(self) -> dict[str, Any]:
        needs = [[job.stage, job.name] for job in self.needs]
        return {"settings": self.settings, "needs": needs, "threads": self.threads}

    @functools.cached_property
    def name(self) -> str:
        return digest(self.spec)


def threads_for(seconds: float, most: int) -> int:
    return max(1, min(MAX_THREADS, most, int(seconds / START_SECONDS)))


def check_job_count(jobs: int, key: str = "job_seconds") -> None:
    if jobs > MAX_JOBS:
        raise invalid(
            f"the experiment needs at least {jobs:,} jobs and the limit is {MAX_JOBS:,}; "
            "raise this, or run fewer trials",
            "execution",
            key,
        )
