"""What a job asks a scheduler for: its cost, with a margin that grows at each attempt."""

import math
import shutil
from collections.abc import Iterator

from trialflow.workflow.job import Cost, Job
from trialflow.workflow.locations import Workspace

BASE_MEGABYTES = 1_200
"""Python, JAX and its compiler, or Quarto, and the two Snakemake processes that start a job."""
GPU_MEGABYTES = 4_000
"""Of the host, for CUDA's libraries."""
BASE_MINUTES = 10
SLOWNESS = 3
"""How many times slower than the cost model a node may be, with imperfect use of its cores."""


def megabytes(cost: Cost, attempt: int = 1) -> int:
    needed = BASE_MEGABYTES + GPU_MEGABYTES * cost.gpu + 1.5 * cost.memory / 1e6
    return 100 * math.ceil(needed / 100) << attempt - 1


def minutes(cost: Cost, threads: int, attempt: int = 1) -> int:
    """It grows more gently than memory, since a job goes on from what its last attempt stored."""
    seconds = cost.seconds / threads + cost.compiling
    return math.ceil((BASE_MINUTES + SLOWNESS * seconds / 60) * (1 + attempt) / 2)


def size(n_bytes: float) -> str:
    """A rough size, such as `40 MB` or `2.5 GB`."""
    return f"{max(1, n_bytes / 1e6):.0f} MB" if n_bytes < 1e9 else f"{n_bytes / 1e9:,.1f} GB"


def shortfalls(jobs: list[Job], workspace: Workspace) -> Iterator[str]:
    folder = workspace.folder.absolute()
    free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
    if (needed := sum(job.cost.disk for job in jobs)) > free:
        yield f"The results may take {size(needed)}, and their disk has {size(free)} free."
