"""Put the models that an experiment's searches have found in the place of their stand-ins."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from trialflow.operations.workloads import Workload
from trialflow.records.files import sha256
from trialflow.specs.faults import InvalidInput, invalid
from trialflow.specs.model_files import COORDINATES, FOLDER, SCHEMA, read_models
from trialflow.specs.models import chosen_coordinates, load_model
from trialflow.specs.paths import short_path
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.resolution import ResolvedTarget
from trialflow.specs.targets import ModelReference, PendingModel


class Selection(NamedTuple):
    """A search's models: the folder that holds them already, and the record that is going to."""

    folder: Path
    record: Path


def pending_in(target: ResolvedTarget) -> PendingModel | None:
    source = target.model and target.model.source
    return source if isinstance(source, PendingModel) else None


def bound_workload(workload: Workload, folder: Path, model: Mapping[str, Any]) -> Workload:
    """`model` names its `operation`, `id` and `replicate`, and the `parameters` that it sets."""
    design, replicate = workload.target.composition.node.design, model["replicate"]
    assert design is not None
    try:
        coordinates = chosen_coordinates(read_models(folder, None, None), model["id"], replicate)
    except InvalidInput as error:
        raise invalid(f"{model['operation'] or 'the search'} is finished, but {error}") from None
    values = design.decode(coordinates[replicate])
    target = workload.target.with_parameters({name: values[name] for name in model["parameters"]})
    return replace(workload, target=target)


def bound_plan(plan: ResolvedPlan, selections: Mapping[str, Selection]) -> ResolvedPlan:
    def bound(target: ResolvedTarget) -> ResolvedTarget:
        if (pending := pending_in(target)) is None:
            return target
        folder, record = selections[pending.operation or plan.id]
        schema, coordinates = (sha256(folder / FOLDER / name) for name in (SCHEMA, COORDINATES))
        node = target.composition.node
        reference = ModelReference(
            short_path(folder),
            pending.model_id,
            node.key,
            schema,
            coordinates,
            pending.replicate,
            pending.overridden,
        )
        published = replace(reference, path=short_path(record))
        return target.with_model(replace(load_model(reference, node), source=published))

    targets, runs = ({k: bound(t) for k, t in each.items()} for each in (plan.targets, plan.runs))
    return replace(plan, targets=targets, runs=runs)
