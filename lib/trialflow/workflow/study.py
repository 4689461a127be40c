"""A study: an experiment file, a plan file or a bundle, with the place where its results go."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from trialflow.operations.datasets.checking import checked_facts
from trialflow.operations.sessions.sources import Source, find_sessions
from trialflow.records.files import stamped
from trialflow.specs.evaluation import Execution, ReportFormat
from trialflow.specs.experiments import Description
from trialflow.specs.faults import blaming, invalid
from trialflow.specs.files.bundle import Bundle, is_bundle, read_bundle
from trialflow.specs.files.documents import to_toml
from trialflow.specs.files.experiment import OVERVIEWS, OwnPlan, read_config
from trialflow.specs.files.plan import plan_plugins, plan_text, read_request
from trialflow.specs.maze.study import MazeStudy
from trialflow.specs.plans import Plan, ResolvedPlan, resolve
from trialflow.specs.plans.evolve import EvolveSection
from trialflow.specs.targets import ModelReference
from trialflow.specs.values import NO_OPTIONS
from trialflow.workflow.bundles import record_names, run_folder
from trialflow.workflow.evidence import guard, settings_of
from trialflow.workflow.locations import Workspace


@dataclass(frozen=True)
class Operation:
    plan: ResolvedPlan | OwnPlan
    request: str
    """The plan as it was submitted, in TOML."""
    record: str
    """Its record's folder, from the workspace."""
    settings: Mapping[str, str] = NO_OPTIONS
    """For an experiment file, the digests by which a frozen record is guarded."""


@dataclass(frozen=True)
class Study:
    workspace: Workspace
    operations: tuple[Operation, ...]
    execution: Execution
    description: Description | None
    """None for a plan file, which gets a record but no overview."""
    warnings: tuple[str, ...]
    maze: MazeStudy | None = None
    sessions: tuple[Source, ...] = ()
    """The maze sessions that have been run, and those to be simulated."""
    part_plugins: tuple[Path, ...] = ()
    bundle: Bundle | None = None
    kept: Mapping[str, Mapping[str, Any]] = NO_OPTIONS
    """The manifests of the records that are frozen, and so are not made again."""
    unreported: frozenset[str | None] = frozenset()
    """The records that go without a report for lack of Quarto. None stands for the overview."""
    notes: tuple[str, ...] = ()
    """What `check` says of the defaults that were taken."""

    def reports(self, record: str | None = None) -> tuple[ReportFormat, ...]:
        """The forms of a record's report, or of the overview."""
        lacks_overview = record is None and not (self.maze or self.bundle)
        if lacks_overview or record in self.unreported:
            return ()
        return tuple(sorted({*self.execution.reports}))

    def unlimited(self) -> "Study":
        """For planning jobs that are not going to run."""
        return replace(self, execution=replace(self.execution, max_core_hours=1e12))

    @property
    def result(self) -> Path:
        """What a user opens when the run is over."""
        folder = self.workspace.folder
        if self.description is None:
            return folder / self.operations[0].record
        return folder / OVERVIEWS[self.reports()[0]] if self.maze and self.reports() else folder


def _request_text(plan: Plan | OwnPlan, execution: Execution) -> str:
    if not isinstance(plan, OwnPlan):
        return plan_text(plan, execution)
    envelope = {"format": "trialflow-request", "format_version": 1}
    return to_toml(envelope | {"operation": plan.operation, "id": plan.id} | plan.request_data())


def _check_references(operations: Sequence[Operation], workspace: Workspace) -> None:
    """A model from a record that this run replaces would change with every run."""
    own = {(workspace.folder / each.record).resolve(): each.record for each in operations}
    for plan in (each.plan for each in operations):
        targets = plan.targets.values() if isinstance(plan, ResolvedPlan) else ()
        sources = [t.model.source for t in getattr(plan, "conditions", targets) if t.model]
        if isinstance(plan.section, EvolveSection):
            sources += filter(None, [plan.section.run.initialisation.reference])
        for source in (each for each in sources if isinstance(each, ModelReference)):
            if name := own.get(Path(source.path).resolve()):
                raise invalid(
                    f"takes a model from {source.path}, which this file's {name} replaces; name "
                    "it with `operation`, or copy that record elsewhere",
                    *("operations", plan.id),
                )


def load_study(file: Path, root: Path | None = None, name: str | None = None) -> Study:
    """Read and check a `.toml` plan, a bundle or a YAML experiment, without touching its results.

    A plan's record or a bundle's run is `name`, or else a new one, in `root` (`records`). An
    experiment's records go to its id's folder in `root` (`results`).
    """
    if root and {"{", "}"} & set(str(root)):
        raise invalid(f"Snakemake cannot write below {root}; choose a path without braces")
    if is_bundle(file):
        return _bundle_study(read_bundle(file), root or Path("records"), name)
    if file.suffix.lower() == ".toml":
        return _plan_study(file, root or Path("records"), name)
    return _experiment_study(file, root or Path("results"))


def _plan_study(file: Path, root: Path, record: str | None) -> Study:
    written, execution = read_request(file)
    plan, plugins = resolve(written), plan_plugins(written)
    operation = Operation(plan, file.read_bytes().decode(), record or stamped(plan.id))
    return Study(
        Workspace(root), (operation,), execution, None, plan.warnings, part_plugins=plugins
    )


def _bundle_study(bundle: Bundle, root: Path, run: str | None) -> Study:
    plans, requests = bundle.experiment.operations, [*bundle.files.values()][1:]
    operations = tuple(
        Operation(resolve(plan), request.decode(), record)
        for plan, request, record in zip(plans, requests, record_names(bundle), strict=True)
    )
    return Study(
        Workspace(root / run if run else run_folder(bundle, root)),
        operations,
        bundle.execution,
        Description.of(bundle.experiment),
        tuple(dict.fromkeys(text for each in operations for text in each.plan.warnings)),
        part_plugins=tuple(dict.fromkeys(path for plan in plans for path in plan_plugins(plan))),
        bundle=bundle,
    )


def _experiment_study(file: Path, root: Path) -> Study:
    experiment = read_config(file, checked_facts)
    workspace = Workspace(root / experiment.description.id)
    sessions, left_out = find_sessions(experiment.maze, workspace.folder)
    operations, precision = [], Execution(dtype=experiment.execution.dtype)
    for written in experiment.plans:
        plan = written if isinstance(written, OwnPlan) else resolve(written)
        request = _request_text(written, precision)
        settings = settings_of(plan, experiment, sessions)
        operations.append(Operation(plan, request, plan.id, settings))
    warnings = [warning for operation in operations for warning in operation.plan.warnings]
    warnings += (f"No operation uses {name}." for name in experiment.unused)
    _check_references(operations, workspace)
    with blaming(file):
        chosen = {each.record: each.settings for each in operations}
        plans = {each.record: each.plan for each in operations}
        kept = guard(experiment.description, workspace.folder, chosen, plans)
    return Study(
        workspace,
        tuple(operations),
        experiment.execution,
        experiment.description,
        tuple(dict.fromkeys([*warnings, *experiment.maze.warnings, *left_out])),
        experiment.maze,
        tuple(sessions),
        experiment.part_plugins,
        kept=kept,
        notes=experiment.notes,
    )
