"""Run one frozen job. Each stage imports only what it uses, since jobs start often."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from trialflow.operations.binding import Selection, bound_plan, bound_workload, pending_in
from trialflow.operations.chunks import ChunkStore
from trialflow.operations.datasets.dataset import Dataset
from trialflow.operations.digests import canonical
from trialflow.operations.searches.search import Search, searches_of
from trialflow.operations.training.course import Course
from trialflow.operations.workloads import Workload
from trialflow.records import layout
from trialflow.records.files import building, files_in, write_atomically
from trialflow.rig.journal.archive import Archive
from trialflow.specs.evaluation import Execution
from trialflow.specs.faults import invalid
from trialflow.specs.files.plan import plan_text
from trialflow.specs.maze.study import SessionPlan
from trialflow.specs.model_files import FOLDER
from trialflow.specs.numerics import Numerics
from trialflow.specs.plans import PLAN_TYPES, resolve
from trialflow.specs.plugins import adopt_parts
from trialflow.specs.schema import parse
from trialflow.workflow import publishing
from trialflow.workflow.allotment import allotted
from trialflow.workflow.job import RunningJob
from trialflow.workflow.locations import Workspace
from trialflow.workflow.progress import Progress
from trialflow.workflow.receipts import write_receipt

Work = TypeVar("Work", Workload, Search, Dataset, Course)
_STALE = "the code has changed since this job was planned; run the command again"
_FRESH_RUN = "fresh_run.json"


def run_job(folder: Path, stage: str, name: str, threads: int) -> None:
    workspace = Workspace(folder)
    spec = json.loads(workspace.spec(stage, name).read_bytes())
    plugins = json.loads(workspace.plugins.read_bytes()) if workspace.plugins.exists() else ()
    job = RunningJob(
        workspace, spec["settings"], spec["needs"], workspace.output(stage, name), threads
    )
    with allotted(threads, spec["cost"]["gpu"]):
        for plugin in plugins:
            adopt_parts(Path(plugin))
        write_receipt(workspace.receipt(stage, name), folder, _STAGES[stage](job))


def _thawed(kind: type[Work], frozen: Mapping[str, Any]) -> Work:
    work = kind.thaw(frozen)
    if canonical(work.frozen) != canonical(frozen):
        raise invalid(_STALE)
    return work


def _workload(job: RunningJob, item: dict[str, Any]) -> Workload:
    workload = _thawed(Workload, item["workload"])
    if model := item.get("model"):
        return bound_workload(
            workload, job.workspace.output("select_models", model["selection"]), model
        )
    return workload


def _work(job: RunningJob) -> Iterator[dict[str, Any]]:
    """The job's items, with a sweep's highest cell filled in. A sweep with no score has none."""
    for item in job.settings["work"]:
        if selection := item.get("highest_of"):
            chosen = job.workspace.output("select_cell", selection) / _FRESH_RUN
            item = item | {"workload": json.loads(chosen.read_bytes())}
        if item["workload"]:
            yield item


def _simulate_trials(job: RunningJob) -> list[Path]:
    chunks = []
    for item in _work(job):
        workload, trials = _workload(job, item), range(*item["trials"])
        store = ChunkStore(job.workspace.chunks, workload.digest)
        if gaps := store.gaps(trials):
            from trialflow.operations.simulation import compute

            composition = workload.target.composition
            label = f"{composition.node.key} on {composition.task.key}"
            progress = Progress(label, sum(map(len, gaps)))
            for gap in gaps:
                compute(workload, gap, store, job.threads, progress.advance)
        chunks += [piece.path for piece in store.cover(trials) if piece.path]
    return chunks


def _evolve_generations(job: RunningJob) -> list[Path]:
    search = _thawed(Search, job.settings["search"])
    generations = range(*job.settings["generations"])
    store = search.store(job.workspace.chunks)
    if gaps := store.gaps(generations):
        from trialflow.operations.searches.running import run_generations

        label = f"{search.strategy.key}, from generation {gaps[0].start + 1:,}"
        progress = Progress(label, sum(map(len, gaps)), unit="generations")
        run_generations(
            search, generations.stop, job.workspace.chunks, job.threads, progress.advance
        )
    return [piece.path for piece in store.cover(generations) if piece.path]


def _select_models(job: RunningJob) -> list[Path]:
    if record := job.settings.get("kept"):
        with building(job.output, job.workspace.scratch) as new:
            shutil.copytree(job.workspace.folder / record / FOLDER, new / FOLDER)
        return files_in(job.output)
    from trialflow.operations.searches.selection import write_models

    plan = resolve(parse(PLAN_TYPES["evolve"], job.settings["plan"]))
    numerics = Numerics(*job.settings["numerics"])
    if [search.digest for search in searches_of(plan, numerics)] != job.settings["searches"]:
        raise invalid(_STALE)
    with building(job.output, job.workspace.scratch) as new:
        write_models(plan, numerics, job.workspace.chunks, new)
    return files_in(job.output)


def _selections(job: RunningJob) -> dict[str, Selection]:
    """The records of a bundle's run name each other from its folder, so that two runs agree."""
    workspace, in_run = job.workspace, job.settings.get("in_run")
    return {
        search: Selection(
            workspace.output("select_models", name),
            Path(in_run[search]) if in_run else workspace.folder / search,
        )
        for search, name in job.settings["selections"].items()
    }


def _select_cell(job: RunningJob) -> list[Path]:
    from trialflow.operations.highest_cell import fresh_run

    plan = bound_plan(resolve(parse(PLAN_TYPES["sweep"], job.settings["plan"])), _selections(job))
    fresh = fresh_run(plan, Numerics(*job.settings["numerics"]), job.workspace.chunks)
    with building(job.output, job.workspace.scratch) as new:
        (new / _FRESH_RUN).write_bytes(canonical(fresh and fresh.frozen))
    return files_in(job.output)


def _generate_trials(job: RunningJob) -> list[Path]:
    dataset, split = _thawed(Dataset, job.settings["dataset"]), job.settings["split"]
    stores = dataset.stores(job.workspace.chunks, split)
    chunks = [*dataset.chunks(range(*job.settings["trials"]))]
    if missing := [trials for trials in chunks if not all(store.find(trials) for store in stores)]:
        from trialflow.operations.datasets.generation import generate

        progress = Progress(f"{dataset.request.name}, {split}", sum(map(len, missing)))
        generate(dataset, split, missing, job.workspace.chunks, progress.advance)
    return [path for trials in chunks for store in stores if (path := store.find(trials))]


def _train_network(job: RunningJob) -> list[Path]:
    from trialflow.operations.training.running import train

    course, seed = _thawed(Course, job.settings["course"]), job.settings["seed"]
    return train(course, seed, job.settings["steps"], job.workspace.chunks, Progress)


def _simulate_sessions(job: RunningJob) -> list[Path]:
    from trialflow.rig.simulated.sessions import simulate_sessions

    plans = [parse(SessionPlan, plan) for plan in job.settings["plans"]]
    plugins = [job.workspace.folder / path for path in job.settings["plugins"]]
    with building(job.output, job.workspace.scratch) as new:
        simulate_sessions(plans, plugins, new)
    return files_in(job.output)


def _analyse_behaviour(job: RunningJob) -> list[Path]:
    from trialflow.operations.behaviour import histories
    from trialflow.operations.behaviour.running import analyse

    workspace, items = job.workspace, job.settings["subjects"]

    def read(item: dict[str, Any]) -> Iterable[histories.History]:
        if item["kind"] == "model":
            return histories.from_model(item, _workload(job, item), workspace.chunks)
        if item["kind"] == "journals":
            return histories.from_journals(item, workspace.folder, job.inputs("simulate_sessions"))
        return [histories.from_file(item)]

    total = sum(len(range(*item.get("trials", [1]))) for item in items)
    progress = Progress("behaviour", total, unit="subjects")
    plugins = [workspace.folder / path for path in job.settings["plugins"]]
    with building(job.output, workspace.scratch) as new:
        subjects = (history for item in items for history in read(item))
        analyse(subjects, job.settings["section"], plugins, new, progress.advance)
    return files_in(job.output)


def _gather_session(job: RunningJob, record: Path) -> dict[str, Any]:
    from trialflow.operations.sessions.gathering import as_planned, gather

    settings = job.settings
    files = as_planned(settings["journals"], job.workspace.folder)
    for folder in job.inputs("simulate_sessions"):
        [path] = Archive(folder).sessions(settings["subject"])[settings["session"]]
        files[path.name] = path.read_bytes()
    return gather(settings, files, record)


def _gather(job: RunningJob, record: Path) -> dict[str, Any]:
    settings, chunks = job.settings, job.workspace.chunks
    if settings["operation"] == "session":
        return _gather_session(job, record)
    if settings["operation"] == "trials":
        from trialflow.operations.datasets.gathering import gather as gather_dataset

        return gather_dataset(settings, chunks, record)
    if settings["operation"] == "behaviour":
        from trialflow.operations.behaviour.gathering import gather as gather_behaviour

        return gather_behaviour(settings, job.inputs("analyse_behaviour"), record)
    if settings["operation"] == "train":
        from trialflow.operations.training.gathering import gather as gather_training

        return gather_training(settings, chunks, record)
    return _gather_simulations(job, record)


def _gather_simulations(job: RunningJob, record: Path) -> dict[str, Any]:
    from trialflow.operations.gathering import gather

    settings, workspace, in_run = job.settings, job.workspace, job.settings["in_run"]
    plan = resolve(parse(PLAN_TYPES[settings["operation"]], settings["plan"]))
    selections = _selections(job)
    if own := selections.get(plan.id):
        shutil.copytree(own.folder / FOLDER, record / FOLDER)
        selections[plan.id] = own._replace(record=Path())
    bound, numerics = bound_plan(plan, selections), Numerics(*settings["numerics"])
    if not in_run and any(map(pending_in, plan.targets.values())):
        request = plan_text(bound.to_spec(), Execution(dtype=numerics.dtype))
        write_atomically(record / layout.REQUEST, request.encode())  # it can name its models now
    return gather(bound, numerics, workspace.chunks, record)


def _gather_tables(job: RunningJob) -> list[Path]:
    with building(job.output, job.workspace.scratch) as new:
        fields = _gather(job, new / publishing.RECORD)
        (new / publishing.FIELDS).write_bytes(canonical(fields))
    return files_in(job.output)


_STAGES: dict[str, Callable[[RunningJob], list[Path]]] = {
    "simulate_trials": _simulate_trials,
    "evolve_generations": _evolve_generations,
    "select_models": _select_models,
    "select_cell": _select_cell,
    "generate_trials": _generate_trials,
    "train_network": _train_network,
    "simulate_sessions": _simulate_sessions,
    "analyse_behaviour": _analyse_behaviour,
    "gather_tables": _gather_tables,
    "draw_figures": publishing.draw_figures,
    "publish_record": publishing.publish_record,
    "render_overview": publishing.render_overview,
}
