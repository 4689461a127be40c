"""Run one frozen job. Each stage imports only what it uses, since jobs start often."""

import json
import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trialflow.operations.binding import Selection, bound_plan, bound_workload, pending_in
from trialflow.operations.chunks import ChunkStore
from trialflow.operations.datasets.dataset import Dataset
from trialflow.operations.digests import canonical
from trialflow.operations.searches.search import Search, searches_of
from trialflow.operations.workloads import Workload
from trialflow.records import layout
from trialflow.records.files import building, files_in, link_or_copy, write_atomically
from trialflow.records.manifest import seal
from trialflow.records.provenance import provenance
from trialflow.rig.journal.archive import Archive
from trialflow.specs.faults import invalid
from trialflow.specs.files.experiment import OVERVIEW
from trialflow.specs.files.plan import plan_text
from trialflow.specs.maze.study import SessionPlan
from trialflow.specs.model_files import FOLDER
from trialflow.specs.numerics import Numerics
from trialflow.specs.plans import PLAN_TYPES, resolve
from trialflow.specs.plugins import adopt_parts
from trialflow.specs.schema import parse
from trialflow.workflow.allotment import allotted
from trialflow.workflow.locations import PREVIOUS, TEMPLATES, Workspace
from trialflow.workflow.progress import Progress
from trialflow.workflow.receipts import write_receipt
from trialflow.workflow.unfinished import is_placeholder

if TYPE_CHECKING:
    from trialflow.records.reading import Record

_STALE = "the code has changed since this job was planned; run the command again"
_FIELDS = "manifest_fields.json"


@dataclass(frozen=True)
class _Job:
    workspace: Workspace
    settings: dict[str, Any]
    needs: list[tuple[str, str]]
    output: Path
    threads: int

    def inputs(self, stage: str) -> list[Path]:
        return [self.workspace.output(*need) for need in self.needs if need[0] == stage]


def run_job(folder: Path, stage: str, name: str, threads: int) -> None:
    workspace = Workspace(folder)
    spec = json.loads(workspace.spec(stage, name).read_bytes())
    plugins = json.loads(workspace.plugins.read_bytes()) if workspace.plugins.exists() else ()
    job = _Job(workspace, spec["settings"], spec["needs"], workspace.output(stage, name), threads)
    with allotted(threads, spec["cost"]["gpu"]):
        for plugin in plugins:
            adopt_parts(Path(plugin))
        write_receipt(workspace.receipt(stage, name), folder, _STAGES[stage](job))


def _workload(job: _Job, item: dict[str, Any]) -> Workload:
    workload = Workload.thaw(item["workload"])
    if workload.frozen != item["workload"]:
        raise invalid(_STALE)
    if model := item.get("model"):
        return bound_workload(
            workload, job.workspace.output("select_models", model["selection"]), model
        )
    return workload


def _simulate_trials(job: _Job) -> list[Path]:
    chunks = []
    for item in job.settings["work"]:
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


def _evolve_generations(job: _Job) -> list[Path]:
    search, generations = Search.thaw(job.settings["search"]), range(*job.settings["generations"])
    if canonical(search.frozen) != canonical(job.settings["search"]):
        raise invalid(_STALE)
    store = search.store(job.workspace.chunks)
    if gaps := store.gaps(generations):
        # pyribs would spend seconds compiling what takes NumPy microseconds.
        os.environ["NUMBA_DISABLE_JIT"] = "1"
        from trialflow.operations.searches.running import run_generations

        label = f"{search.strategy.key}, from generation {gaps[0].start + 1:,}"
        progress = Progress(label, sum(map(len, gaps)), unit="generations")
        run_generations(
            search, generations.stop, job.workspace.chunks, job.threads, progress.advance
        )
    return [piece.path for piece in store.cover(generations) if piece.path]


def _select_models(job: _Job) -> list[Path]:
    from trialflow.operations.searches.selection import write_models

    plan = resolve(parse(PLAN_TYPES["evolve"], job.settings["plan"]))
    numerics = Numerics(*job.settings["numerics"])
    if [search.digest for search in searches_of(plan, numerics)] != job.settings["searches"]:
        raise invalid(_STALE)
    with building(job.output, job.workspace.scratch) as new:
        write_models(plan, numerics, job.workspace.chunks, new)
    return files_in(job.output)


def _generate_trials(job: _Job) -> list[Path]:
    dataset, split = Dataset.thaw(job.settings["dataset"]), job.settings["split"]
    if canonical(dataset.frozen) != canonical(job.settings["dataset"]):
        raise invalid(_STALE)
    stores = dataset.stores(job.workspace.chunks, split)
    chunks = [*dataset.chunks(range(*job.settings["trials"]))]
    if missing := [trials for trials in chunks if not all(store.find(trials) for store in stores)]:
        from trialflow.operations.datasets.generation import generate

        progress = Progress(f"{dataset.request.name}, {split}", sum(map(len, missing)))
        generate(dataset, split, missing, job.workspace.chunks, progress.advance)
    return [path for trials in chunks for store in stores if (path := store.find(trials))]


def _train_network(job: _Job) -> list[Path]:
    from trialflow.operations.training.running import train

    return train(job.settings, job.workspace.chunks, Progress)


def _simulate_sessions(job: _Job) -> list[Path]:
    from trialflow.rig.simulated.sessions import simulate_sessions

    plans = [parse(SessionPlan, plan) for plan in job.settings["plans"]]
    plugins = [job.workspace.folder / path for path in job.settings["plugins"]]
    with building(job.output, job.workspace.scratch) as new:
        simulate_sessions(plans, plugins, new)
    return files_in(job.output)


def _analyse_behaviour(job: _Job) -> list[Path]:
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


def _gather_session(job: _Job, record: Path) -> dict[str, Any]:
    from trialflow.operations.sessions.gathering import as_planned, gather

    settings = job.settings
    files = as_planned(settings["journals"], job.workspace.folder)
    for folder in job.inputs("simulate_sessions"):
        [path] = Archive(folder).sessions(settings["subject"])[settings["session"]]
        files[path.name] = path.read_bytes()
    return gather(settings, files, record)


def _gather(job: _Job, record: Path) -> dict[str, Any]:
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
    from trialflow.operations.gathering import gather

    plan = resolve(parse(PLAN_TYPES[settings["operation"]], settings["plan"]))
    selections = {
        search: Selection(
            job.workspace.output("select_models", name), job.workspace.folder / search
        )
        for search, name in settings["selections"].items()
    }
    if own := selections.get(plan.id):
        shutil.copytree(own.folder / FOLDER, record / FOLDER)
        selections[plan.id] = own._replace(record=Path())
    bound, numerics = bound_plan(plan, selections), Numerics(*settings["numerics"])
    if any(map(pending_in, plan.targets.values())):  # only now can the plan name its models
        write_atomically(
            record / layout.REQUEST, plan_text(bound.to_spec(), numerics.dtype).encode()
        )
    return gather(bound, numerics, chunks, record)


def _gather_tables(job: _Job) -> list[Path]:
    with building(job.output, job.workspace.scratch) as new:
        fields = _gather(job, new / "record")
        (new / _FIELDS).write_bytes(canonical(fields))
    return files_in(job.output)


def _unsealed(folder: Path, manifest: dict[str, Any]) -> "Record":
    from trialflow.records.reading import open_record

    return open_record(folder, files_in(folder), manifest)


def _draw_figures(job: _Job) -> list[Path]:
    from trialflow.report.figures import draw_figures

    [tables] = job.inputs("gather_tables")
    with building(job.output, job.workspace.scratch) as new:
        draw_figures(_unsealed(tables / "record", {}), new)
    return files_in(job.output)


def _publish_record(job: _Job) -> list[Path]:
    from trialflow.report.pages import record_page

    [tables], [figures] = job.inputs("gather_tables"), job.inputs("draw_figures")
    workspace, name = job.workspace, job.settings["record"]
    fields = json.loads((tables / _FIELDS).read_bytes()) | provenance() | {"id": name}
    previous = None if is_placeholder(workspace.folder / name) else workspace.folder / PREVIOUS
    with building(workspace.folder / name, workspace.scratch, previous) as new:
        shutil.copytree(tables / "record", new, copy_function=link_or_copy, dirs_exist_ok=True)
        if not (new / layout.REQUEST).exists():
            (new / layout.REQUEST).write_bytes(job.settings["request"].encode())
        page = record_page(_unsealed(new, fields), figures, job.settings["description"], TEMPLATES)
        write_atomically(new / layout.REPORT, page)
        seal(new, fields)
    workspace.unfinished(name).unlink(missing_ok=True)
    return files_in(workspace.folder / name)


def _render_overview(job: _Job) -> list[Path]:
    from trialflow.records.reading import read_record
    from trialflow.report.cohort import Cohort
    from trialflow.report.pages import overview_page

    folder = job.workspace.folder
    records = [read_record(folder / name) for name in job.settings["records"]]
    figures = job.inputs("draw_figures")
    sessions = {name: read_record(folder / name) for name in job.settings["sessions"]}
    cohort = Cohort(sessions, job.settings["scheduled"])
    page = overview_page(records, figures, cohort, job.settings["description"], TEMPLATES)
    write_atomically(folder / OVERVIEW, page)
    return [folder / OVERVIEW]


_STAGES: dict[str, Callable[[_Job], list[Path]]] = {
    "simulate_trials": _simulate_trials,
    "evolve_generations": _evolve_generations,
    "select_models": _select_models,
    "generate_trials": _generate_trials,
    "train_network": _train_network,
    "simulate_sessions": _simulate_sessions,
    "analyse_behaviour": _analyse_behaviour,
    "gather_tables": _gather_tables,
    "draw_figures": _draw_figures,
    "publish_record": _publish_record,
    "render_overview": _render_overview,
}
