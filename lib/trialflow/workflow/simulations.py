"""Cut a workload's trials into jobs."""

from collections.abc import Hashable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from trialflow.operations.binding import pending_in
from trialflow.operations.datasets.dataset import Dataset
from trialflow.operations.workloads import Workload
from trialflow.specs.evaluation import Execution
from trialflow.workflow.job import Job, check_job_count, threads_for


def bundles(
    trials: range, work: Workload | Dataset, execution: Execution, planned: int
) -> list[range]:
    """Whole chunks, for about `job_seconds` each."""
    chunk_seconds = work.chunk_trials * work.trial_seconds
    chunks = int(min(len(trials), execution.job_seconds / chunk_seconds))
    starts = range(0, len(trials), work.chunk_trials * max(1, chunks))
    check_job_count(planned + len(starts))
    return [trials[start : start + starts.step] for start in starts]


class Work(NamedTuple):
    items: list[dict[str, Any]]
    most_threads: int
    seconds: float
    program: Hashable
    """Alike for work that is likely to share a compilation."""
    needs: tuple[Job, ...]


def simulations(
    workload: Workload, drawn: bool, selection: Job | None, execution: Execution, planned: int
) -> Iterator[Work]:
    """The first part also records the example trial. `selection` is that of a pending model."""
    target, needs = workload.target, (selection,) if selection else ()
    composition, pending = target.composition, pending_in(target)
    program = (
        composition.node.key,
        composition.task.key,
        composition.n_nodes,
        selection and selection.name,
    )
    for replicate, own in workload.replicates().items():
        late: dict[str, Any] = {}
        if pending and target.model:
            late["model"] = {"operation": pending.operation, "id": pending.model_id}
            late["model"] |= {"selection": selection and selection.name}
            late["model"] |= {"replicate": replicate, "parameters": target.model.parameters}
        for bundle in bundles(range(own.n_trials), own, execution, planned):
            items = [late | {"workload": own.frozen, "trials": [bundle.start, bundle.stop]}]
            if drawn:
                items.append(late | {"workload": own.example().frozen, "trials": [0, 1]})
            drawn, planned = False, planned + 1
            # A decoder's trials are so short that Python takes half their time: no threads.
            threads = 1 if own.by_block else len(bundle)
            yield Work(items, threads, len(bundle) * own.trial_seconds, program, needs)


def packed(parts: list[Work], job_seconds: float) -> Iterator[Work]:
    """Join small neighbours, so that a job starts and compiles once for many cells."""
    for program, alike in groupby(parts, lambda part: part.program):
        job, *rest = alike
        for part in rest:
            if job.seconds + part.seconds > job_seconds:
                yield job
                job = part
            else:
                seconds = job.seconds + part.seconds
                threads = max(job.most_threads, part.most_threads)
                job = Work(job.items + part.items, threads, seconds, program, job.needs)
        yield job


def simulation_job(work: Work) -> Job:
    threads = threads_for(work.seconds, work.most_threads)
    return Job("simulate_trials", {"work": work.items}, work.needs, work.seconds, threads)
