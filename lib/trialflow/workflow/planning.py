"""Plan a study's jobs."""

from collections.abc import Iterator

from trialflow.operations.datasets.dataset import Dataset
from trialflow.operations.digests import code_digest, digest
from trialflow.operations.workloads import Workload, workloads_of
from trialflow.records.files import files_in, sha256
from trialflow.specs.cognitive.trials import TrialsPlan
from trialflow.specs.faults import invalid
from trialflow.specs.files.documents import to_toml
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.schema import to_data
from trialflow.workflow.job import Job
from trialflow.workflow.locations import TEMPLATES
from trialflow.workflow.sessions import session_tables
from trialflow.workflow.study import Study

MAX_JOBS = 50_000
START_SECONDS = 3.0
"""A job's imports and compilation, or Quarto. Less work than this does not pay for another core."""
MAX_THREADS = 16

_GATHER_CODE = ("trialflow.analysis", "trialflow.operations", "trialflow.records")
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

    for operation in study.operations:
        if isinstance(operation.plan, TrialsPlan):
            tables = _dataset_tables(operation.plan, study, len(jobs))
        else:
            tables = _simulation_tables(operation.plan, study, len(jobs))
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
    if planned + len(starts) > MAX_JOBS:
        raise invalid(
            f"the experiment needs at least {planned + len(starts):,} jobs and the limit is "
            f"{MAX_JOBS:,}; raise this, or run fewer trials",
            "execution",
            "job_seconds",
        )
    return [trials[start : start + starts.step] for start in starts]


def _simulations(workload: Workload, study: Study, planned: int) -> Iterator[Job]:
    """The first job also records the example trial."""
    for bundle in _bundles(range(workload.n_trials), workload, study, planned):
        start, stop = bundle.start, bundle.stop
        work = [{"workload": workload.frozen, "trials": [start, stop]}]
        work += [] if start else [{"workload": workload.example().frozen, "trials": [0, 1]}]
        seconds = (stop - start) * workload.trial_seconds
        threads = max(1, min(MAX_THREADS, stop - start, int(seconds / START_SECONDS)))
        yield Job("simulate_trials", {"work": work}, seconds=seconds, threads=threads)


def _simulation_tables(plan: ResolvedPlan, study: Study, planned: int) -> Job:
    workloads = workloads_of(plan, study.execution.dtype).values()
    simulations = [job for each in workloads for job in _simulations(each, study, planned)]
    settings = {
        "operation": plan.operation,
        "plan": to_data(plan.to_spec()),
        "dtype": study.execution.dtype,
        "anchors": [repr(target.composition.task.chance) for target in plan.targets.values()],
        "warnings": plan.warnings,
        "code": code_digest(_GATHER_CODE),
    }
    return Job("gather_tables", settings, tuple({job.name: job for job in simulations}.values()))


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
