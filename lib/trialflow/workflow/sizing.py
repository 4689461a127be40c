"""How large jobs are made for the place where they run, and how much may be asked for in all."""

from collections.abc import Iterable
from typing import Literal

from trialflow.nodes.kernel.building import cpu_engine
from trialflow.specs.evaluation import Execution
from trialflow.specs.faults import invalid
from trialflow.specs.numerics import Numerics
from trialflow.specs.resolution import ResolvedTarget
from trialflow.specs.schema import spec
from trialflow.specs.values import Flag

MAX_JOBS = 50_000
MAX_THREADS = 16
JOB_SECONDS, THREAD_SECONDS = 60.0, 3.0
"""Less work than the second does not pay for another core."""
CLUSTER_JOB_SECONDS, CLUSTER_THREAD_SECONDS = 1_800.0, 225.0
"""Eight cores for four minutes, since a scheduler takes a minute to notice that a job has ended."""


@spec
class Site:
    """What a profile or `--config` says of the machines, which is no part of an experiment."""

    cluster: Flag = False
    """Whether jobs wait in a queue, and run where the home folder may not be written."""
    backend: Literal["cpu", "gpu"] = "cpu"
    """Where networks are simulated."""


class Sizing:
    """Serves one planning of a study, whose jobs it counts."""

    def __init__(self, execution: Execution, site: Site) -> None:
        self.execution = execution
        self.on_gpu = site.backend == "gpu"
        usual = CLUSTER_JOB_SECONDS if site.cluster else JOB_SECONDS
        self.job_seconds = execution.job_seconds or usual
        self._thread_seconds = CLUSTER_THREAD_SECONDS if site.cluster else THREAD_SECONDS
        self._jobs = 0

    def numerics(self, targets: Iterable[ResolvedTarget]) -> Numerics:
        nodes, dtype = (target.composition.node for target in targets), self.execution.dtype
        return Numerics(dtype, "gpu" if self.on_gpu else cpu_engine(nodes, dtype))

    def threads(self, seconds: float, most: int) -> int:
        wanted = 1 if self.on_gpu else round(seconds / self._thread_seconds)
        return max(1, min(MAX_THREADS, most, wanted))

    def afford(self, seconds: float) -> None:
        """Refuse this much work, which may be only a part of the study's."""
        if (hours := seconds / 3_600) > (limit := self.execution.max_core_hours):
            raise invalid(
                f"the experiment needs at least {hours:,.{0 if hours > 100 else 3}f} core-hours "
                f"and the limit is {limit:,.10g}; raise this if that is meant, or run fewer trials",
                *("execution", "max_core_hours"),
            )

    def admit(self, jobs: int, seconds: float, key: str = "job_seconds") -> None:
        """Called before so many jobs are made, since making millions would take a while."""
        self.afford(seconds)
        self._jobs += jobs
        if self._jobs > MAX_JOBS:
            raise invalid(
                f"the experiment needs at least {self._jobs:,} jobs and the limit is "
                f"{MAX_JOBS:,}; raise this, or run fewer trials",
                *("execution", key),
            )
