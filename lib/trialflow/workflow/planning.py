"""Plan a study's jobs."""

from collections.abc import Mapping

from trialflow.operations.binding import pending_in
from trialflow.operations.datasets.dataset import Dataset
from trialflow.operations.digests import code_digest, digest
from trialflow.operations.workloads import workloads_of
from trialflow.records.files import files_in, sha256
from trialflow.specs.behaviour.plan import BehaviourPlan
from trialflow.specs.cognitive.train import TrainPlan
from trialflow.specs.cognitive.trials import TrialsPlan
from trialflow.specs.files.documents import to_toml
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.schema import to_data
from trialflow.workflow.behaviour import behaviour_jobs
from trialflow.workflow.job import START_SECONDS, Job
from trialflow.workflow.locations import TEMPLATES
from trialflow.workflow.searches import search_jobs
from trialflow.workflow.sessions import session_tables
from trialflow.workflow.simulations import Work, bundles, packed, simulation_job, simulations
from trialflow.workflow.study import Study
from trialflow.workflow.training import training_jobs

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
        elif isinstance(operation.plan, BehaviourPlan):
            *analyses, tables = behaviour_jobs(operation.plan, selections, study, len(jobs))
            jobs += analyses
        elif isinstance(operation.plan, TrainPlan):
            *training, tables = training_jobs(operation.plan, study.execution, len(jobs))
            jobs += training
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


def _simulation_tables(
    plan: ResolvedPlan, selections: Mapping[str, Job], study: Study, planned: int
) -> Job:
    drawn = plan.section.examples(plan.runs)
    parts: list[Work] = []
    awaited = {plan.id: selections[plan.id]} if plan.id in selections else {}
    for name, workload in workloads_of(plan, study.execution.dtype).items():
        selection = None
        if pending := pending_in(workload.target):
            search = pending.operation or plan.id
            selection = awaited[search] = selections[search]
        own = [
            *simulations(workload, name in drawn, selection, study.execution, planned + len(parts))
        ]
        parts += packed(own, study.execution.job_seconds) if workload.target.n_replicates else own
    # A named condition has jobs of its own, which every operation that names it then shares.
    jobs = parts if plan.runs is plan.targets else packed(parts, study.execution.job_seconds)
    simulated = [*map(simulation_job, jobs)]
    settings = {
        "operation": plan.operation,
        "plan": to_data(plan.to_spec()),
        "dtype": study.execution.dtype,
        "anchors": [repr(target.composition.task.chance) for target in plan.simulated.values()],
        "warnings": plan.warnings,
        "selections": {search: job.name for search, job in awaited.items()},
        "code": code_digest(_GATHER_CODE),
    }
    needs = {job.name: job for job in (*awaited.values(), *simulated)}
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
        for bundle in bundles(trials, dataset, study.execution, planned)
    )
    settings = {
        "operation": plan.operation,
        "id": plan.id,
        "dataset": dataset.frozen,
        "splits": [[name, trials.start, len(trials)] for name, trials in splits.items()],
        "code": code_digest(_GATHER_CODE),
    }
    return Job("gather_tables", settings, generations)
