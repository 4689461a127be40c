"""Plan a study's jobs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from trialflow.operations.binding import pending_in
from trialflow.operations.datasets.dataset import Dataset
from trialflow.operations.digests import code_digest, digest
from trialflow.operations.searches.search import searches_of
from trialflow.operations.workloads import ROW_BYTES, Workload, workloads_of
from trialflow.specs.behaviour.plan import BehaviourPlan
from trialflow.specs.cognitive.train import TrainPlan
from trialflow.specs.cognitive.trials import TrialsPlan
from trialflow.specs.numerics import Numerics
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.plans.evolve import EvolveSection
from trialflow.specs.schema import to_data
from trialflow.workflow.behaviour import behaviour_jobs
from trialflow.workflow.job import GATHER_CODE, Cost, Job, core_seconds, table_cost
from trialflow.workflow.pages import CONDITION_SECONDS, Pages
from trialflow.workflow.searches import kept_models, search_jobs
from trialflow.workflow.sessions import session_tables
from trialflow.workflow.simulations import Work, bundles, packed, simulation_job, simulations
from trialflow.workflow.sizing import Site, Sizing
from trialflow.workflow.study import Study
from trialflow.workflow.sweeps import fresh_jobs
from trialflow.workflow.training import training_jobs

READ_BYTES_PER_SECOND = 2e8


def plan_jobs(study: Study, site: Site = Site()) -> list[Job]:
    """Every job, each after those that it needs. Work that operations share appears once."""
    sizing, pages = Sizing(study.execution, site), Pages(study)
    jobs, work = _work(study, sizing)
    for operation in study.operations:
        if own := work.get(operation.record):
            jobs += [*own, *pages.of_operation(operation, own[-1], _code_of(own))]
        else:
            jobs += pages.of_kept(operation.record)
    for source, tables in session_tables(study):
        jobs += [*tables.needs, tables, *pages.of_session(source, tables)]
    jobs = list({(job.stage, job.name): job for job in (*jobs, *pages.overview())}.values())
    sizing.afford(core_seconds(jobs))
    return jobs


def frozen_warnings(study: Study, site: Site) -> Iterator[str]:
    if not study.kept:
        return
    anew = replace(study.unlimited(), kept={})
    _, work = _work(anew, Sizing(anew.execution, site))
    for record, manifest in study.kept.items():
        if manifest["experiment"]["code"] != _code_of(work[record]):
            yield (
                f"{study.workspace.folder / record} is frozen, and the code that made it has "
                "changed since. It is kept as it is; to make it anew, raise `version`."
            )


def _work(study: Study, sizing: Sizing) -> tuple[list[Job], dict[str, list[Job]]]:
    """The jobs of the searches, and by record, those of each operation, its tables last."""
    searches: dict[str, list[Job]] = {}
    for operation in study.operations:
        if isinstance(plan := operation.plan, ResolvedPlan) and plan.operation == "evolve":
            kept = study.kept.get(operation.record)
            searches[plan.id] = [kept_models(plan.id, kept)] if kept else search_jobs(plan, sizing)
    selections, work = {name: own[-1] for name, own in searches.items()}, {}
    for operation in (each for each in study.operations if each.record not in study.kept):
        if isinstance(plan := operation.plan, BehaviourPlan):
            own = behaviour_jobs(plan, selections, study, sizing)
        elif isinstance(plan, TrainPlan):
            own = training_jobs(plan, sizing)
        elif isinstance(plan, TrialsPlan):
            own = [_dataset_tables(plan, sizing)]
        else:
            own = [*searches.get(plan.id, ()), _simulation_tables(plan, selections, study, sizing)]
        needed = [job for job in own[-1].needs if job.stage != "select_models"]
        work[operation.record] = [*own[:-1], *needed, own[-1]]
    used = [job for own in work.values() for each in own for job in each.needs]
    awaited = {job.name for job in used if job.stage == "select_models"}
    return [job for own in searches.values() if own[-1].name in awaited for job in own], work


def _code_of(jobs: list[Job]) -> str:
    """One digest of all the code that some jobs name, however their work is split."""

    def found(data: object) -> Iterator[str]:
        if isinstance(data, Mapping):
            yield from [digest(data["code"])] if "code" in data else ()
            data = [*data.values()]
        for item in data if isinstance(data, list | tuple) else ():
            if isinstance(item, Mapping | list | tuple):
                yield from found(item)

    return digest(sorted({*found([job.settings for job in jobs])}))


def _simulation_tables(
    plan: ResolvedPlan, selections: Mapping[str, Job], study: Study, sizing: Sizing
) -> Job:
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
    needs = [*awaited.values(), *(simulation_job(work, sizing) for work in jobs)]
    needs = [*{job.name: job for job in needs}.values()]
    shared = {
        "operation": plan.operation,
        "plan": to_data(plan.to_spec()),
        "numerics": numerics,
        "selections": {search: job.name for search, job in awaited.items()},
    }
    if plan.operation == "sweep":
        needs += fresh_jobs(shared, [*workloads.values()], needs, sizing)
    settings = shared | {
        "anchors": [repr(target.composition.task.chance) for target in plan.simulated.values()],
        "warnings": plan.warnings,
        "in_run": study.bundle and {each.plan.id: each.record for each in study.operations},
        "code": code_digest(GATHER_CODE),
    }
    return Job("gather_tables", settings, tuple(needs), _gathering_cost(plan, workloads, numerics))


def _gathering_cost(
    plan: ResolvedPlan, workloads: Mapping[str, Workload], numerics: Numerics
) -> Cost:
    # Recordings count as the rows that would take as much room. Conditions are read in turn.
    rows = [each.all_trials * each.trial_bytes / ROW_BYTES for each in workloads.values()]
    if isinstance(section := plan.section, EvolveSection):
        generations = section.replicates * section.run.iterations
        searched = generations * searches_of(plan, numerics)[0].generation_bytes / ROW_BYTES
        rows = [sum(rows) + searched]
    cost = table_cost(sum(rows), max(rows))
    return cost._replace(seconds=cost.seconds + CONDITION_SECONDS * len(workloads))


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
        "code": code_digest(GATHER_CODE),
    }
    # Its steps are only linked and checksummed, and a row is a fifth of a simulated trial's.
    cost = table_cost(plan.n_trials / 5, dataset.chunk_trials)
    cost = cost._replace(seconds=cost.seconds + plan.n_bytes / READ_BYTES_PER_SECOND)
    return Job("gather_tables", settings, generations, cost)
