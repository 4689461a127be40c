"""Plan a study's jobs."""

from collections.abc import Mapping
from pathlib import Path

from trialflow.operations.binding import pending_in
from trialflow.operations.datasets.dataset import Dataset
from trialflow.operations.digests import code_digest, digest
from trialflow.operations.searches.search import searches_of
from trialflow.operations.workloads import ROW_BYTES, workloads_of
from trialflow.records.files import files_in, sha256
from trialflow.specs.behaviour.plan import BehaviourPlan
from trialflow.specs.cognitive.train import TrainPlan
from trialflow.specs.cognitive.trials import TrialsPlan
from trialflow.specs.files.documents import to_toml
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.plans.evolve import EvolveSection
from trialflow.specs.schema import to_data
from trialflow.workflow.behaviour import behaviour_jobs
from trialflow.workflow.job import Cost, Job, core_seconds, table_cost
from trialflow.workflow.locations import TEMPLATES
from trialflow.workflow.searches import search_jobs
from trialflow.workflow.sessions import session_tables
from trialflow.workflow.simulations import Work, bundles, packed, simulation_job, simulations
from trialflow.workflow.sizing import Site, Sizing
from trialflow.workflow.study import Study
from trialflow.workflow.training import training_jobs

PAGE = Cost(seconds=2.0, disk=2e6)
CONDITION_SECONDS = 0.025
READ_BYTES_PER_SECOND = 2e8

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


def plan_jobs(study: Study, site: Site = Site()) -> list[Job]:
    """Every job, each after those that it needs. Work that operations share appears once."""
    sizing = Sizing(study.execution, site)
    jobs: list[Job] = []
    shown: list[Job] = []
    templates = digest([sha256(path) for path in files_in(TEMPLATES)])
    page = {"description": study.description and to_data(study.description), "templates": templates}
    code = {"code": code_digest(_REPORT_CODE)}

    def add_record(tables: Job, name: str, request: str) -> list[Job]:
        reading = Cost(tables.cost.seconds / 10, memory=tables.cost.memory)
        figures = Job("draw_figures", code, (tables,), reading)
        record = page | {"record": name, "request": request}
        cost = reading._replace(seconds=PAGE.seconds + reading.seconds, disk=PAGE.disk)
        published = Job("publish_record", record, (tables, figures), cost)
        jobs.extend([*tables.needs, tables, figures, published])
        return jobs[-2:]

    selections: dict[str, Job] = {}
    for plan in (operation.plan for operation in study.operations):
        if isinstance(plan, ResolvedPlan) and plan.operation == "evolve":
            jobs += search_jobs(plan, sizing)
            selections[plan.id] = jobs[-1]
    for operation in study.operations:
        if isinstance(operation.plan, TrialsPlan):
            tables = _dataset_tables(operation.plan, sizing)
        elif isinstance(operation.plan, BehaviourPlan):
            *analyses, tables = behaviour_jobs(operation.plan, selections, study, sizing)
            jobs += analyses
        elif isinstance(operation.plan, TrainPlan):
            *training, tables = training_jobs(operation.plan, sizing)
            jobs += training
        else:
            tables = _simulation_tables(operation.plan, selections, sizing)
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
        memory = max((job.cost.memory for job in shown), default=0)
        cost = PAGE._replace(seconds=PAGE.seconds + CONDITION_SECONDS * len(shown), memory=memory)
        jobs.append(Job("render_overview", page | code | contents, tuple(shown), cost))
    jobs = list({(job.stage, job.name): job for job in jobs}.values())
    sizing.afford(core_seconds(jobs))
    return jobs


def _simulation_tables(plan: ResolvedPlan, selections: Mapping[str, Job], sizing: Sizing) -> Job:
    numerics = sizing.numerics(plan.targets.values())
    drawn, workloads = plan.section.examples(plan.runs), workloads_of(plan, numerics)
    sizing.afford(sum(each.all_trials * each.trial_seconds for each in workloads.values()))
    parts: list[Work] = []
    awaited = {plan.id: selections[plan.id]} if plan.id in selections else {}
    for name, workload in workloads.items():
        selection = None
        if pending := pending_in(workload.target):
            search = pending.operation or plan.id
            selection = awaited[search] = selections[search]
        own = [*simulations(workload, name in drawn, selection, sizing)]
        parts += packed(own, sizing.job_seconds) if workload.target.n_replicates else own
    # A named condition has jobs of its own, which every operation that names it then shares.
    jobs = parts if plan.runs is plan.targets else packed(parts, sizing.job_seconds)
    simulated = [simulation_job(work, sizing) for work in jobs]
    settings = {
        "operation": plan.operation,
        "plan": to_data(plan.to_spec()),
        "numerics": numerics,
        "anchors": [repr(target.composition.task.chance) for target in plan.simulated.values()],
        "warnings": plan.warnings,
        "selections": {search: job.name for search, job in awaited.items()},
        "code": code_digest(_GATHER_CODE),
    }
    # Recordings count as the rows that would take as much room. Conditions are read in turn.
    rows = [each.all_trials * each.trial_bytes / ROW_BYTES for each in workloads.values()]
    if isinstance(section := plan.section, EvolveSection):
        generations = section.replicates * section.run.iterations
        searched = generations * searches_of(plan, numerics)[0].generation_bytes / ROW_BYTES
        rows = [sum(rows) + searched]
    cost = table_cost(sum(rows), max(rows))
    cost = cost._replace(seconds=cost.seconds + CONDITION_SECONDS * len(workloads))
    needs = {job.name: job for job in (*awaited.values(), *simulated)}
    return Job("gather_tables", settings, tuple(needs.values()), cost)


def _dataset_tables(plan: TrialsPlan, sizing: Sizing) -> Job:
    dataset, splits = Dataset.of(plan), plan.section.splits
    trial_bytes = plan.n_bytes / plan.n_trials
    generations = tuple(
        Job(
            "generate_trials",
            {"dataset": dataset.frozen, "split": name, "trials": [bundle.start, bundle.stop]},
            cost=Cost(
                len(bundle) * dataset.trial_seconds,
                memory=10 * min(len(bundle), dataset.chunk_trials) * trial_bytes,
                disk=len(bundle) * trial_bytes,
            ),
            stores=tuple(store.name for store in dataset.stores(Path(), name)),
        )
        for name, trials in splits.items()
        for bundle in bundles(trials, dataset, sizing)
    )
    settings = {
        "operation": plan.operation,
        "id": plan.id,
        "dataset": dataset.frozen,
        "splits": [[name, trials.start, len(trials)] for name, trials in splits.items()],
        "code": code_digest(_GATHER_CODE),
    }
    # Its steps are only linked and checksummed, and a row is a fifth of a simulated trial's.
    cost = table_cost(plan.n_trials / 5, dataset.chunk_trials)
    cost = cost._replace(seconds=cost.seconds + plan.n_bytes / READ_BYTES_PER_SECOND)
    return Job("gather_tables", settings, generations, cost)
