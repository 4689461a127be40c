"""TOML plan files, in the format of BrainlessLab."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.evaluation import Dtype, EvaluationSpec, Execution
from trialflow.specs.faults import Fault, Faults, InvalidInput, invalid, repeats, unknown
from trialflow.specs.files.conditions import CompositionKeys, Conditions
from trialflow.specs.files.documents import Document, reading, to_toml
from trialflow.specs.files.models import check_id
from trialflow.specs.models import Source
from trialflow.specs.parts import NodeSpec, Part, TaskEntry
from trialflow.specs.paths import found_from, short_path
from trialflow.specs.plans import OPERATIONS, Plan, ResolvedPlan, Sections
from trialflow.specs.plans.evolve import EvolveSection
from trialflow.specs.plugins import adopt_parts, foreign, plugin_of
from trialflow.specs.registry import Registry
from trialflow.specs.schema import changed_data, field_names, salvage, spec, to_data
from trialflow.specs.targets import EvaluationTarget, ModelReference, PendingModel, Replicate
from trialflow.specs.values import NO_OPTIONS, FolderName, Integer, Name, Text

FORMAT = "brainlesslab-plan"
VERSION = 2
_SPELLINGS = {"ablation": "ablate", "evolution": "evolve"}
_OLD_EVOLVE = (
    "is 1, which has no [evolve]. Set it to 2, make `training` a list, and move the rest into "
    "[evolve.run]: `optimizer` as `strategy`, `generations` as `iterations`, `objective` as "
    "`measure`, a `search_seed`, `sigma0` as `initialisation.scale`, and `popsize` as "
    "`options.population`, beside `options.reducer`. Remove `parameter_set`"
)


def _checked_version(version: int) -> int:
    if version not in (1, VERSION):
        raise ValueError("should be 1 or 2; other versions have other schemas")
    return version


@spec
class PlanComposition(CompositionKeys):
    id: Name | None = None
    """By default the preset's id, or else the target's."""


@spec
class ModelFrom:
    operation: Name
    """An earlier `evolve` plan of the same bundle."""
    model_id: Name
    replicate: Replicate = None
    overridden: tuple[Name, ...] = ()

    def pending(self, searches: Mapping[str, ResolvedPlan], registry: Registry) -> PendingModel:
        if (search := searches.get(self.operation)) is None:
            raise invalid(
                "should name an earlier evolve plan of this plan's bundle; run the whole bundle, "
                "or name a finished record under `model`",
                "operation",
            )
        section = search.section
        assert isinstance(section, EvolveSection)
        check_id(self.model_id, registry.search_strategy(section.run.strategy), section, "model_id")
        model = section.pending(search.targets, self.operation, self.model_id, self.replicate)
        return replace(model, overridden=self.overridden)


@spec
class PlanTarget:
    id: Name
    composition: PlanComposition
    evaluation: EvaluationSpec = EvaluationSpec()
    model: ModelReference | None = None
    """Sets the parameters that its search changed, whatever the composition says."""
    model_from: ModelFrom | None = None
    """Ours alone: a model that is yet to be found."""


@spec
class Envelope:
    format: Literal["brainlesslab-plan"]
    format_version: Annotated[Integer, AfterValidator(_checked_version)]
    operation: Annotated[Name, AfterValidator(lambda name: _SPELLINGS.get(name, name))]
    id: FolderName
    targets: tuple[PlanTarget, ...]


@spec
class PlanFile(Sections, Envelope):
    execution: Execution = Execution()
    """Ours alone, and so written only as far as it differs from the defaults."""
    plugins: tuple[Text, ...] = ()
    """Ours alone too: the files that register the plan's parts, if those are not built in."""


def read_plan(path: str | PathLike[str], registry: Registry = DEFAULT_REGISTRY) -> Plan:
    """Read and check a plan, writing its presets out. `InvalidInput` lists all of its faults."""
    return read_request(path, registry)[0]


def read_request(
    path: str | PathLike[str],
    registry: Registry = DEFAULT_REGISTRY,
    searches: Mapping[str, ResolvedPlan] = NO_OPTIONS,
) -> tuple[Plan, Execution]:
    """A plan, and how its file asks for it to be run. `searches` come before it in its bundle."""
    folder = Path(path).parent
    with reading(Path(path), "toml") as document:
        if document.data.get("format_version") == 1 and "evolve" in document.data:
            raise InvalidInput([Fault(("format_version",), _OLD_EVOLVE)], str(path))
        faults = document.faults
        stand_ins = {"format": FORMAT, "format_version": VERSION, "id": "plan"}
        file = salvage(PlanFile, document.data, faults, **stand_ins, operation="?", targets=[])
        assert file is not None  # every required key has a stand-in
        for position, plugin in enumerate(file.plugins):
            with faults.under("plugins", position):
                adopt_parts(Path(found_from(folder, plugin)))
        conditions = _conditions(file, document, registry, folder, searches)
        sections = {kind: section.located(folder) for kind, section in file.given().items()}
        _check_operation(file, faults)
        for kind, section in sections.items():
            conditions.check(section, kind)
        if not faults.has():
            for position, target in enumerate(file.targets):
                if target.id not in conditions.used:
                    message = f"[{file.operation}] does not name {target.id!r}; use it or remove it"
                    faults.add(message, "targets", position)
    return sections[file.operation].plan(file.id, conditions.written), file.execution


def _conditions(
    file: PlanFile,
    document: Document,
    registry: Registry,
    folder: Path,
    searches: Mapping[str, ResolvedPlan],
) -> Conditions:
    entries = document.data.get("targets")
    entries = entries if isinstance(entries, list) else []
    names = [str(entry["id"]) for entry in entries if isinstance(entry, dict) and "id" in entry]
    conditions = Conditions(names, registry, document.faults, folder)
    repeated = repeats(target.id for target in file.targets)
    for position, target in enumerate(file.targets):
        at = ("targets", position)
        if position in repeated:
            document.faults.add(f"{target.id!r} names an earlier target too; rename one", *at, "id")
        keys = target.composition
        id = keys.id or keys.preset or target.id
        places = (*at, "composition"), (*at, "evaluation")
        model: Source | None = None
        if target.model:
            model = replace(target.model, path=found_from(folder, target.model.path))
        if target.model_from:
            with document.faults.under(*at, "model_from"):
                if model:
                    raise invalid("cannot stand beside `model`; remove one")
                model = target.model_from.pending(searches, registry)
        if model and file.format_version == 1:
            document.faults.add("needs format_version 2; raise that", *at, "model")
        conditions.add(target.id, keys, id, target.evaluation, *places, model)
    return conditions


def _check_operation(file: PlanFile, faults: Faults) -> None:
    if file.operation not in OPERATIONS:
        if not faults.has("operation"):
            faults.add(unknown("operation", file.operation, OPERATIONS), "operation")
        return
    if file.operation not in file.given() and not faults.has(file.operation):
        faults.add(
            f"is required, since that is the operation; add [{file.operation}]", file.operation
        )
    for kind in file.given().keys() - {file.operation}:
        faults.add(f"does not belong in a {file.operation} plan; give it a plan of its own", kind)


def target_data(target: EvaluationTarget) -> dict[str, Any]:
    data: dict[str, Any] = to_data(target)
    data["evaluation"]["streams"] = list(target.evaluation.stream_names)
    if target.evaluation.scoring == "native":  # the format's other reader has no such key
        del data["evaluation"]["scoring"]
    if data["model"]:
        data["model"]["overridden"] = data["model"]["overridden"] or None
    if isinstance(target.model, PendingModel):
        model = data.pop("model")
        data["model_from"] = {key: model[key] for key in field_names(ModelFrom)}
    return data


def _from(folder: Path, data: Any) -> Any:
    """A plan's data, with the paths of records below `folder` counted from there."""
    if isinstance(data, list):
        return [_from(folder, item) for item in data]
    if not isinstance(data, dict):
        return data
    if data.keys() >= {"path", "model_id"} and (
        path := Path(data["path"]).absolute()
    ).is_relative_to(folder):
        return data | {"path": path.relative_to(folder).as_posix()}
    return {key: _from(folder, value) for key, value in data.items()}


def plan_plugins(plan: Plan) -> tuple[Path, ...]:
    named = [*plan.section.named_parts()]
    for composition in (target.composition for target in plan.targets):
        named += (NodeSpec, composition.node), (TaskEntry, composition.task)
    parts = (DEFAULT_REGISTRY.get(*name) for name in foreign(named))
    return tuple(sorted({plugin_of(part) for part in parts if isinstance(part, Part)}))


def plan_text(
    plan: Plan,
    execution: Execution,
    folder: Path | None = None,
    name_plugin: Callable[[Path], str] = short_path,
) -> str:
    """`folder` is where the text is going to stand."""
    data = {
        "format": FORMAT,
        "format_version": VERSION,
        "operation": plan.operation,
        "id": plan.id,
        "targets": [target_data(target) for target in plan.targets],
        plan.operation: to_data(plan.section),
        "plugins": [*map(name_plugin, plan_plugins(plan))] or None,
        "execution": changed_data(execution) or None,
    }
    return to_toml(_from(folder.absolute(), data) if folder else data)


def write_plan(path: str | PathLike[str], plan: Plan, *, dtype: Dtype = "float32") -> Path:
    """Write a plan in format version 2, with sorted keys and no presets. Returns its path."""
    path = Path(path)
    path.write_bytes(plan_text(plan, Execution(dtype=dtype), path.parent).encode())
    return path
