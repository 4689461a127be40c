"""A study: an experiment file or a plan file, with the place where its results go."""

from dataclasses import dataclass
from pathlib import Path

from trialflow.operations.datasets.checking import checked_facts
from trialflow.operations.sessions.sources import Source, find_sessions
from trialflow.records.files import stamped
from trialflow.specs.evaluation import Execution
from trialflow.specs.faults import invalid
from trialflow.specs.files.documents import to_toml
from trialflow.specs.files.experiment import OVERVIEW, Description, OwnPlan, read_config
from trialflow.specs.files.plan import plan_plugins, plan_text, read_request
from trialflow.specs.maze.study import MazeStudy
from trialflow.specs.plans import ResolvedPlan, resolve
from trialflow.specs.plans.evolve import EvolveSection
from trialflow.specs.targets import ModelReference
from trialflow.workflow.locations import Workspace


@dataclass(frozen=True)
class Operation:
    plan: ResolvedPlan | OwnPlan
    request: str
    """The plan as it was submitted, in TOML."""
    record: str
    """The name of its record's folder."""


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

    @property
    def result(self) -> Path:
        """What a user opens when the run is over."""
        name = OVERVIEW if self.description else self.operations[0].record
        return self.workspace.folder / name


def _request_text(plan: OwnPlan) -> str:
    envelope = {"format": "trialflow-request", "format_version": 1}
    return to_toml(envelope | {"operation": plan.operation, "id": plan.id} | plan.request_data())


def _check_references(operations: tuple[Operation, ...], workspace: Workspace) -> None:
    """A model from a record that this run replaces would change with every run."""
    own = {(workspace.folder / each.record).resolve(): each.record for each in operations}
    for plan in (each.plan for each in operations if isinstance(each.plan, ResolvedPlan)):
        sources = [target.model.source for target in plan.targets.values() if target.model]
        if isinstance(plan.section, EvolveSection):
            sources += filter(None, [plan.section.run.initialisation.reference])
        for source in (each for each in sources if isinstance(each, ModelReference)):
            if name := own.get(Path(source.path).resolve()):
                raise invalid(
                    f"takes a model from {source.path}, which this file's {name} replaces; name "
                    "it with `operation`, or copy that record elsewhere",
                    *("operations", plan.id),
                )


def load_study(file: Path, root: Path | None = None, record: str | None = None) -> Study:
    """Read and check a `.toml` plan or a YAML experiment, without touching its results.

    A plan's record is `record`, or else a new name, in `root` (`records`). An experiment's
    records go to its id's folder in `root` (`results`).
    """
    if root and {"{", "}"} & set(str(root)):
        raise invalid(f"Snakemake cannot write below {root}; choose a path without braces")
    if file.suffix.lower() == ".toml":
        written, execution = read_request(file)
        plan = resolve(written)
        operation = Operation(plan, file.read_bytes().decode(), record or stamped(plan.id))
        workspace = Workspace(root or Path("records"))
        return Study(
            workspace,
            (operation,),
            execution,
            None,
            plan.warnings,
            part_plugins=plan_plugins(written),
        )
    experiment = read_config(file, checked_facts)
    operations = tuple(
        Operation(plan, _request_text(plan), plan.id)
        if isinstance(plan, OwnPlan)
        else Operation(resolve(plan), plan_text(plan, experiment.execution.dtype), plan.id)
        for plan in experiment.plans
    )
    warnings = [warning for operation in operations for warning in operation.plan.warnings]
    warnings += (f"No operation uses {name}." for name in experiment.unused)
    workspace = Workspace((root or Path("results")) / experiment.description.id)
    _check_references(operations, workspace)
    sessions, left_out = find_sessions(experiment.maze, workspace.folder)
    return Study(
        workspace,
        operations,
        experiment.execution,
        experiment.description,
        tuple(dict.fromkeys([*warnings, *experiment.maze.warnings, *left_out])),
        experiment.maze,
        tuple(sessions),
        experiment.part_plugins,
    )
