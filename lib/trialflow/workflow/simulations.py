"""Cut a workload's trials into jobs."""

from collections.abc import Hashable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from trialflow.operations.binding import pending_in
from trialflow.operations.datasets.dataset import Dataset
from trialflow.operations.workloads import Workload
from trialflow.workflow.job import Cost, Job
from trialflow.workflow.sizing import Sizing

COMPILE_SECONDS = 4.0


def bundles(trials: range, work: Workload | Dataset, sizing: Sizing) -> list[range]:
    """Whole chunks, for about `job_seconds` each."""
    chunk_seconds = work.chunk_trials * work.trial_seconds
    chunks = int(min(len(trials), sizing.job_seconds / chunk_seconds))
    starts = range(0, len(trials), work.chunk_trials * max(1, chunks))
    sizing.admit(len(starts), len(trials) * work.trial_seconds)
    return [trials[start : start + starts.step] for start in starts]


class Work(NamedTuple):
    items: list[dict[str, Any]]
    stores: tuple[str, ...]
    cost: Cost
    """With the most threads that it could use, and the memory of one."""
    group: Hashable
    """Alike for work that may share a job."""
    programs: frozenset[Hashable]
    """One for each compilation."""
    needs: tuple[Job, ...]

    def joined(self, other: "Work") -> "Work":
        a, b, programs = self.cost, other.cost, self.programs | other.programs
        cost = Cost(
            a.seconds + b.seconds,
            max(a.threads, b.threads),
            max(a.memory, b.memory),
            a.disk + b.disk,
            compiling=COMPILE_SECONDS * (len(programs) - 1),
        )
        items, stores = self.items + other.items, self.stores + other.stores
        return self._replace(items=items, stores=stores, cost=cost, programs=programs)


def trials_cost(workload: Workload, n: int) -> Cost:
    """Of so many trials, with the most threads that they could use, and the memory of one."""
    # A decoder's trials are so short that Python takes half their time: no threads.
    threads = 1 if workload.by_block else workload.batches(n)
    seconds, disk = n * workload.trial_seconds, n * workload.trial_bytes
    return Cost(seconds, threads, workload.thread_bytes, disk)


def simulations(
    workload: Workload, drawn: bool, selection: Job | None, sizing: Sizing
) -> Iterator[Work]:
    """The first part also records the example trial. `selection` is that of a pending model."""
    target, needs = workload.target, (selection,) if selection else ()
    composition, pending = target.composition, pending_in(target)
    node, task = composition.node, composition.task
    group = node.key, task.key, composition.n_nodes, selection and selection.name
    program = node.compiled_in(composition.parameters), task.compiled_in(composition.task_options)

    def work(own: Workload, trials: range, late: dict[str, Any]) -> Work:
        item = late | {"workload": own.frozen, "trials": [trials.start, trials.stop]}
        cost = trials_cost(own, len(trials))
        return Work([item], () if late else (own.digest,), cost, group, frozenset([program]), needs)

    for replicate, own in workload.replicates().items():
        late: dict[str, Any] = {}
        if pending and target.model:
            late["model"] = {"operation": pending.operation, "id": pending.model_id}
            late["model"] |= {"selection": selection and selection.name}
            late["model"] |= {"replicate": replicate, "parameters": target.model.parameters}
        for bundle in bundles(range(own.n_trials), own, sizing):
            part = work(own, bundle, late)
            yield part.joined(work(own.example(), range(1), late)) if drawn else part
            drawn = False


def packed(parts: list[Work], job_seconds: float) -> Iterator[Work]:
    """Join small neighbours, so that a job starts and compiles once for many cells."""
    for _, alike in groupby(parts, lambda part: part.group):
        job, *rest = alike
        for part in rest:
            both = job.joined(part)
            if both.cost.seconds + both.cost.compiling > job_seconds:
                yield job
                job = part
            else:
                job = both
        yield job


def fitted(cost: Cost, sizing: Sizing) -> Cost:
    """A cost of trials with the threads that pay at this site, and the memory of them all."""
    threads = sizing.threads(cost.seconds, cost.threads)
    return cost._replace(threads=threads, memory=threads * cost.memory, gpu=sizing.on_gpu)


def simulation_job(work: Work, sizing: Sizing) -> Job:
    cost = fitted(work.cost, sizing)
    return Job("simulate_trials", {"work": work.items}, work.needs, cost, work.stores)
