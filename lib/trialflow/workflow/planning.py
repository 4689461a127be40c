"""Plan a study's jobs."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from trialflow.operations.binding import pending_in
from trialflow.operations.datasets.dataset import Dataset
from trialflow.operations.digests import code_digest, digest
from trialflow.operations.workloads import Workload, workloads_of
from trialflow.records.files import files_in, sha256
from trialflow.specs.cognitive.trials import TrialsPlan
from trialflow.specs.files.documents import to_toml
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.schema import to_data
from trialflow.workflow.job import START_SECONDS, Job, check_job_count, threads_for
from trialflow.workflow.locations import TEMPLATES
from trialflow.workflow.searches import search_jobs
from trialflow.workflow.sessions import session_tables
from trialflow.workflow.study import Study

_GATHER_CODE = (
    "trialflow.analysis",
    "trialflow.operations",
    "trialflow.records",
    "trialflow.specs.catalogue.probes",
)
_REPORT_CODE = (
    "trialflow.cogtask.plotting",
    "trialflow.report",
    "trialflow.rig.wording",
    "trialflow.specs.catalogue",
)


def core_seconds(jobs: list[Job]) -> float:
    return sum(START_SECONDS + job.seconds for job in jobs)


def plan_jobs(study: Study) -> list[Job]:
    """Every job, each after those that it needs. Work that operations share appears once."""
    jobs: list[Job] = []
    shown: list[Job] = []
    templates = digest([sha256(path) for path in files_in(TEMPLATES)])
    page = {"description": study.description and to_data(study.description), "templates": templates}
    code = {"code": code_digest(_REPORT_CODE)}

    def add_record(tables: Job, name: str, request: str) -> list[Job]:
        figures = Job("draw_figures", code, (tables,))
        record = page | {"record": name, "request": request}
        jobs.extend(
            [*tables.needs, tables, figures, Job("publish_record", record, (tables, figures))]
        )
        return jobs[-2:]

    selections: dict[str, Job] = {}
    for plan in (operation.plan for operation in study.operations):
        if isinstance(plan, ResolvedPlan) and plan.operation == "evolve":
            jobs += search_jobs(plan, study.execution, len(jobs))
            selections[plan.id] = jobs[-1]
    for operation in study.operations:
        if isinstance(operation.plan, TrialsPlan):
            tables = _dataset_tables(operation.plan, study, len(jobs))
        else:
            tables = _simulation_tables(operation.plan, selections, study, len(jobs))
        shown += add_record(tables, operation.record, operation.request)
    for source, tables in session_tables(study):
        request = to_toml({"subject": source.subject, "session": source.session})
        shown.append(add_record(tables, source.record, request)[-1])
    if study.description and study.maze:
        contents = {
            "records": [operation.record for operation in study.operations],
            "sessions": [source.record for source in study.sessions],
            "scheduled": {name: len(each) for name, each in study.maze.schedules.items() if each},
        }
        jobs.append(Job("render_overview", page | code | contents, tuple(shown)))
    return list({(job.stage, job.name): job for job in jobs}.values())


def _bundles(trials: range, work: Workload | Dataset, study: Study, planned: int) -> list[range]:
    """Whole chunks, for about `job_seconds` each."""
    chunk_seconds = work.chunk_trials * work.trial_seconds
    chunks = int(min(len(trials), study.execution.job_seconds / chunk_seconds))
    starts = range(0, len(trials), work.chunk_trials * max(1, chunks))
    check_job_count(planned + len(starts))
    return [trials[start : start + starts.step] for start in starts]


class _Work(NamedTuple):
    items: list[dict[str, Any]]
    most_threads: int
    seconds: float
    program: Hashable
    """Alike for work that is likely to share a compilation."""
    needs: tuple[Job, ...]


def _simulations(
    workload: Workload, drawn: bool, selection: Job | None, study: Study, planned: int
) -> Iterator[_Work]:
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
            late["model"] |= {"replicate": replicate, "parameters": target.model.parameters}
        for bundle in _bundles(range(own.n_trials), own, study, planned):
            items = [late | {"workload": own.frozen, "trials": [bundle.start, bundle.stop]}]
            if drawn:
                items.append(late | {"workload": own.example().frozen, "trials": [0, 1]})
            drawn, planned = False, planned + 1
            # A decoder's trials are so short that Python takes half their time: no threads.
            threads = 1 if own.by_block else len(bundle)
            yield _Work(items, threads, len(bundle) * own.trial_seconds, program, needs)


def _packed(parts: list[_Work], job_seconds: float) -> Iterator[_Work]:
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
                job = _Work(job.items + part.items, threads, seconds, program, job.needs)
        yield job


def _simulation_job(work: _Work) -> Job:
    threads = threads_for(work.seconds, work.most_threads)
    return Job("simulate_trials", {"work": work.items}, work.needs, work.seconds, threads)


def _simulation_tables(
    plan: ResolvedPlan, selections: Mapping[str, Job], study: Study, planned: int
) -> Job:
    drawn = plan.section.examples(plan.runs)
    parts: list[_Work] = []
    awaited = {plan.id: selections[plan.id]} if plan.id in selections else {}
    for name, workload in workloads_of(plan, study.execution.dtype).items():
        selection = None
        if pending := pending_in(workload.target):
            search = pending.operation or plan.id
            selection = awaited[search] = selections[search]
        own = [*_simulations(workload, name in drawn, selection, study, planned + len(parts))]
        parts += _packed(own, study.execution.job_seconds) if workload.target.n_replicates else own
    # A named condition has jobs of its own, which every operation that names it then shares.
    jobs = parts if plan.runs is plan.targets else _packed(parts, study.execution.job_seconds)
    simulations = [*map(_simulation_job, jobs)]
    settings = {
        "operation": plan.operation,
        "plan": to_data(plan.to_spec()),
        "dtype": study.execution.dtype,
        "anchors": [repr(target.composition.task.chance) for target in plan.simulated.values()],
        "warnings": plan.warnings,
        "selections": {search: job.name for search, job in awaited.items()},
        "code": code_digest(_GATHER_CODE),
    }
    needs = {job.name: job for job in (*awaited.values(), *simulations)}
    return Job("gather_tables", settings, tuple(needs.values()))


def _dataset_tables(plan: TrialsPlan, study: Study, planned: int) -> Job:
    dataset, splits = Dataset.of(plan), plan.section.splits
    generations = tuple(
        Job(
            "generate_trials",
            {"dataset": dataset.frozen, "split": name, "trials": [bundle.start, bundle.stop]},
            seconds=len(bundle) * dataset.trial_seconds,
        )
        for name, trials in splits.items()
        for bundle in _bundles(trials, dataset, study, planned)
    )
    settings = {
        "operation": plan.operation,
        "id": plan.id,
        "dataset": dataset.frozen,
        "splits": [[name, trials.start, len(trials)] for name, trials in splits.items()],
        "code": code_digest(_GATHER_CODE),
    }
    return Job("gather_tables", settings, generations)
