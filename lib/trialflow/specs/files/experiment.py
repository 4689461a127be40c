"""The YAML experiment file: conditions, the operations on them, and maze sessions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Annotated

from pydantic import Field

from trialflow.specs.behaviour.plan import BehaviourPlan
from trialflow.specs.behaviour.section import BehaviourSection
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.cognitive.train import TrainPlan, TrainSection, plan_training
from trialflow.specs.cognitive.trials import Inspect, TrialsPlan, TrialsSection
from trialflow.specs.cognitive.written import WrittenTask
from trialflow.specs.evaluation import Execution
from trialflow.specs.experiments import Description
from trialflow.specs.faults import Faults, invalid
from trialflow.specs.files.behaviour import BehaviourCheck
from trialflow.specs.files.conditions import CompositionKeys, Conditions
from trialflow.specs.files.datasets import CognitiveTasks
from trialflow.specs.files.defaults import EvaluationKeys, EvolveKeys
from trialflow.specs.files.documents import reading
from trialflow.specs.files.maze import MazeCheck, MazeSections
from trialflow.specs.files.models import ModelFinder, ModelKeys
from trialflow.specs.files.named import Names
from trialflow.specs.files.presets import NO_PRESET, implied_preset, preset_note
from trialflow.specs.maze.study import MazeStudy
from trialflow.specs.parts import Named
from trialflow.specs.plans import Plan, Sections, check_new_seeds
from trialflow.specs.plans.evolve import EvolveSection
from trialflow.specs.plugins import adopt_parts, foreign
from trialflow.specs.registry import Registry
from trialflow.specs.schema import field_names, salvage, spec
from trialflow.specs.values import (
    MAY_BE_BLANK,
    FolderName,
    Integer,
    Name,
    Texts,
    version_of,
)

VERSION = 1

OVERVIEWS = {"html": "report.html", "pdf": "report.pdf"}
"""The experiment's own report, which stands beside the folders of its operations."""

SESSIONS, SIMULATED_SESSIONS = "sessions", "simulated_sessions"
"""The folders of the records of maze sessions, which stand there too."""


@spec
class Condition(CompositionKeys):
    preset: Name | None = None
    """A published composition, in place of `node`, `task` and `n_nodes`. The three option tables
    override its own, key by key. A `node` and `task` that have a preset take it under the other
    keys, unless this is `none`."""
    evaluation: Annotated[EvaluationKeys, MAY_BE_BLANK] = EvaluationKeys()
    """Overrides the experiment's `evaluation`, key by key."""
    model: ModelKeys | None = None
    """An evolved model. It brings the composition that it was trained in, for the other keys."""

    def named_parts(self) -> list[Named]:
        return self.composition_keys().named_parts()

    def composition_keys(self) -> CompositionKeys:
        """Those that a plan has too."""
        keys = CompositionKeys(**{key: getattr(self, key) for key in field_names(CompositionKeys)})
        return replace(keys, preset=None) if self.preset == NO_PRESET else keys


@spec
class Operation(Sections):
    """It holds exactly one of these keys."""

    evolve: EvolveKeys | None = None
    trials: TrialsSection | None = None
    """Store a data set of cognitive trials."""
    train: TrainSection | None = None
    """Fit recurrent networks to cognitive tasks."""
    behaviour: BehaviourSection | None = None
    """Analyse the maze visits of animals and models."""


KINDS = tuple(field_names(Operation))

OwnPlan = TrialsPlan | TrainPlan | BehaviourPlan
"""The operations that only an experiment file can hold."""


@spec
class ExperimentFile(MazeSections, Description):
    evaluation: Annotated[EvaluationKeys, MAY_BE_BLANK] = EvaluationKeys()
    """Defaults for every condition."""
    conditions: Annotated[dict[Name, Condition], MAY_BE_BLANK] = Field(default_factory=dict)
    """Each a model in a task, by name."""
    operations: Annotated[dict[FolderName, Operation], MAY_BE_BLANK] = Field(default_factory=dict)
    """What to compute, by name. Each gives one record."""
    tasks: Annotated[dict[Name, WrittenTask], MAY_BE_BLANK] = Field(default_factory=dict)
    """Cognitive tasks that are written out here, by name."""
    plugins: Texts = ()
    """Python files that define nodes, tasks, analyses, cognitive tasks or maze controls."""
    execution: Annotated[Execution, MAY_BE_BLANK] = Execution()
    """How the work is run. Only `dtype` changes results."""
    format_version: Annotated[Integer, version_of(VERSION)] = VERSION
    """That of this file's keys. A file that states none is of version 1."""


@dataclass(frozen=True)
class Experiment:
    """A checked experiment file. Its plans are sorted, so that the order of keys never matters."""

    description: Description
    plans: tuple[Plan | OwnPlan, ...]
    execution: Execution
    maze: MazeStudy
    unused: tuple[str, ...]
    """What no operation names, such as `condition a`."""
    part_plugins: tuple[Path, ...] = ()
    """The plugins that a job has to load, for the parts that they register."""
    notes: tuple[str, ...] = ()
    """Which presets were taken by conditions that do not name them."""


def read_config(
    path: str | PathLike[str], inspect: Inspect, registry: Registry = DEFAULT_REGISTRY
) -> Experiment:
    """Read and check an experiment file. `InvalidInput` lists all of its faults."""
    with reading(Path(path), "yaml") as document:
        file = salvage(ExperimentFile, document.data, document.faults, id="experiment")
        assert file is not None  # the one required key has a stand-in
        folder = Path(path).parent
        plugins = [folder / plugin for plugin in file.plugins]
        tasks = CognitiveTasks(file.tasks, plugins, document, inspect)
        part_plugins = _part_plugins(file, plugins, document.faults)
        maze = MazeCheck(file, document, Path(path), plugins).study(file.id)
        conditions = _conditions(file, Names(file, tasks, plugins, document), registry, folder)
        _check_folder_names(file, document.faults)
        others: list[OwnPlan | None] = []
        for name, entry in file.operations.items():
            if sum(bool(getattr(entry, kind)) for kind in KINDS) != 1 and not document.faults.has(
                "operations", name
            ):
                message = f"should hold exactly one of {', '.join(KINDS)}"
                document.faults.add(message, "operations", name)
            for kind, section in entry.given().items():
                conditions.check(section.located(folder), "operations", name, kind)
            if entry.trials:
                others.append(tasks.plan(name, entry.trials))
            if entry.behaviour:
                check = BehaviourCheck(maze, conditions, document, folder)
                others.append(check.plan(name, entry.behaviour))
                _check_behaviour_seeds(name, entry.behaviour, conditions, document.faults)
            if entry.train:
                others.append(plan_training(name, entry.train, tasks.find, document.faults))
    # Plans state their horizons, so that the copy in a record outlives a change of default.
    targets = {
        name: replace(target, evaluation=conditions.resolved[name].evaluation)
        for name, target in conditions.written.items()
    }
    plans: list[Plan | OwnPlan] = [
        section.located(folder).plan(name, targets)
        for name, entry in file.operations.items()
        for section in entry.given().values()
    ]
    plans += filter(None, others)
    unused = [f"condition {name}" for name in targets.keys() - conditions.used]
    unused += (f"task {name}" for name in tasks.unused)
    return Experiment(
        Description.of(file),
        tuple(sorted(plans, key=lambda plan: (KINDS.index(plan.operation), plan.id))),
        file.execution,
        maze,
        tuple(sorted(unused)),
        part_plugins,
        tuple(_preset_notes(file, conditions, registry)),
    )


def read_maze(path: Path) -> MazeStudy:
    """The maze sections alone. That needs no JAX, and a fault elsewhere holds up no animal."""
    with reading(path, "yaml") as document:
        others = {*field_names(ExperimentFile)} - {"id", "plugins", *field_names(MazeSections)}
        data = {key: value for key, value in document.data.items() if key not in others}
        file = salvage(ExperimentFile, data, document.faults, id="experiment")
        assert file is not None
        plugins = [path.parent / plugin for plugin in file.plugins]
        return MazeCheck(file, document, path, plugins).study(file.id)


def _part_plugins(file: ExperimentFile, plugins: list[Path], faults: Faults) -> tuple[Path, ...]:
    """Plugins are slow to import, so only a name that is not built in loads them here."""
    conditions = file.conditions.values()
    named = [name for each in conditions for name in each.named_parts()]
    sections = (each for entry in file.operations.values() for each in entry.given().values())
    named += (name for section in sections for name in section.named_parts())
    has_record = any(each.model and each.model.path for each in conditions)
    if faults.has("plugins") or not (has_record or foreign(named)):
        return ()
    found = []
    for position, plugin in enumerate(plugins):
        with faults.under("plugins", position):
            found += [plugin] * bool(adopt_parts(plugin))
    return tuple(found)


def _conditions(file: ExperimentFile, names: Names, registry: Registry, folder: Path) -> Conditions:
    document, faults = names.document, names.document.faults
    conditions = Conditions(document.table("conditions").keys(), registry, faults, folder)
    shared = document.table("evaluation")
    shared = {key: value for key, value in shared.items() if not faults.has("evaluation", key)}
    searches = {
        name: file.operations[name].evolve if name in file.operations else None
        for name in document.table("operations")
        if "evolve" in document.table("operations", name)
    }
    finder = ModelFinder(searches, conditions, registry, folder)
    # A model takes its composition from a condition that has none.
    for name, condition in sorted(file.conditions.items(), key=lambda item: bool(item[1].model)):
        at = ("conditions", name)
        own = document.table(*at, "evaluation")
        evaluation = salvage(EvaluationKeys, shared | own, faults, *at, "evaluation")
        assert evaluation is not None  # it has no required key
        for key in shared.keys() - own.keys():
            document.lines[(*at, "evaluation", key)] = document.line(("evaluation", key))
        keys = condition.composition_keys()
        found = None
        if condition.model and not faults.has(*at, "model"):
            with faults.under(*at, "model"):
                _check_untrained(searches.get(condition.model.operation or ""), file)
                found = finder.find(condition.model)
        if found:
            keys = keys.over(found[1], registry)
        elif condition.model or faults.has(*at, "model"):
            continue
        elif preset := implied_preset(condition, registry):
            keys = keys.over(preset, registry)
        source = found and replace(found[0], overridden=tuple(condition.parameters))
        if written := names.written_out(keys, at):
            conditions.add(name, written, name, evaluation, at, (*at, "evaluation"), source)
    return conditions


def _preset_notes(
    file: ExperimentFile, conditions: Conditions, registry: Registry
) -> Iterator[str]:
    for name in sorted(conditions.used):
        condition = file.conditions[name]
        if not condition.model and (preset := implied_preset(condition, registry)):
            yield preset_note(condition, preset, conditions.resolved[name])


def _check_behaviour_seeds(
    name: str, section: BehaviourSection, conditions: Conditions, faults: Faults
) -> None:
    at = ("operations", name, "behaviour", "conditions")
    references = (((*at, position), each) for position, each in enumerate(section.conditions))
    check_new_seeds(references, conditions.resolved, faults)


def _check_untrained(search: EvolveSection | None, file: ExperimentFile) -> None:
    for trained in search.training if search else ():
        if trained in file.conditions and file.conditions[trained].model:
            raise invalid(
                f"its search trains on {trained!r}, which has a model already; remove that"
            )


def _check_folder_names(file: ExperimentFile, faults: Faults) -> None:
    """Some file systems do not tell upper from lower case."""
    taken = dict.fromkeys(OVERVIEWS.values(), "the experiment's report")
    if file.schedule:
        taken |= dict.fromkeys((SESSIONS, SIMULATED_SESSIONS), "the maze sessions")
    for name in file.operations:
        if name.lower() in taken:
            message = f"would share its path with {taken[name.lower()]}; rename it"
            faults.add(message, "operations", name)
        taken[name.lower()] = repr(name)
