"""TOML plan files, in the format of BrainlessLab."""

from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.evaluation import Dtype, EvaluationSpec, EvaluationTarget, Execution
from trialflow.specs.faults import Faults, unknown
from trialflow.specs.files.conditions import CompositionKeys, Conditions
from trialflow.specs.files.documents import Document, reading, to_toml
from trialflow.specs.plans import OPERATIONS, Plan, Sections
from trialflow.specs.registry import Registry
from trialflow.specs.schema import salvage, spec, to_data
from trialflow.specs.values import FolderName, Integer, Name

FORMAT = "brainlesslab-plan"
VERSION = 2
_SPELLINGS = {"ablation": "ablate"}


def _checked_version(version: int) -> int:
    if version not in (1, VERSION):
        raise ValueError("should be 1 or 2; other versions have other schemas")
    return version


@spec
class PlanComposition(CompositionKeys):
    id: Name | None = None
    """By default the preset's id, or else the target's."""


@spec
class PlanTarget:
    id: Name
    composition: PlanComposition
    evaluation: EvaluationSpec = EvaluationSpec()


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
    """Ours alone, and so written only for a precision other than the default."""


def read_plan(path: str | PathLike[str], registry: Registry = DEFAULT_REGISTRY) -> Plan:
    """Read and check a plan, writing its presets out. `InvalidInput` lists all of its faults."""
    return read_request(path, registry)[0]


def read_request(
    path: str | PathLike[str], registry: Registry = DEFAULT_REGISTRY
) -> tuple[Plan, Execution]:
    """A plan, and how its file asks for it to be run."""
    with reading(Path(path), "toml") as document:
        faults = document.faults
        stand_ins = {"format": FORMAT, "format_version": VERSION, "id": "plan"}
        file = salvage(PlanFile, document.data, faults, **stand_ins, operation="?", targets=[])
        assert file is not None  # every required key has a stand-in
        conditions = _conditions(file, document, registry)
        sections = file.given()
        _check_operation(file, faults)
        for kind, section in sections.items():
            conditions.check(section, kind)
        if not faults.has():
            for position, target in enumerate(file.targets):
                if target.id not in conditions.used:
                    message = f"[{file.operation}] does not name {target.id!r}; use it or remove it"
                    faults.add(message, "targets", position)
    return sections[file.operation].plan(file.id, conditions.written), file.execution


def _conditions(file: PlanFile, document: Document, registry: Registry) -> Conditions:
    entries = document.data.get("targets")
    entries = entries if isinstance(entries, list) else []
    names = [str(entry["id"]) for entry in entries if isinstance(entry, dict) and "id" in entry]
    conditions = Conditions(names, registry, document.faults)
    for position, target in enumerate(file.targets):
        at = ("targets", position)
        if target.id in names[:position]:
            document.faults.add(f"{target.id!r} names an earlier target too; rename one", *at, "id")
        keys = target.composition
        id = keys.id or keys.preset or target.id
        places = (*at, "composition"), (*at, "evaluation")
        conditions.add(target.id, keys, id, target.evaluation, *places)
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
    return data


def plan_text(plan: Plan, dtype: Dtype) -> str:
    data = {
        "format": FORMAT,
        "format_version": VERSION,
        "operation": plan.operation,
        "id": plan.id,
        "targets": [target_data(target) for target in plan.targets],
        plan.operation: to_data(plan.section),
        "execution": None if dtype == Execution().dtype else {"dtype": dtype},
    }
    return to_toml(data)


def write_plan(path: str | PathLike[str], plan: Plan, *, dtype: Dtype = "float32") -> Path:
    """Write a plan in format version 2, with sorted keys and no presets. Returns its path."""
    path = Path(path)
    path.write_bytes(plan_text(plan, dtype).encode())
    return path
