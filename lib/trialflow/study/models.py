"""Find the model that a condition names: in a record, or in an operation of the same file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trialflow.operations import all_kinds
from trialflow.operations.interface import Checking, Operation
from trialflow.specs.faults import invalid, unknown
from trialflow.specs.files.brought_networks import BroughtNetwork
from trialflow.specs.files.model_keys import BroughtModel, EvolvedModel, ModelKeys
from trialflow.specs.models import completed
from trialflow.specs.network_files import holds_networks
from trialflow.specs.paths import found_from
from trialflow.specs.targets import ModelReference


@dataclass(frozen=True)
class ModelFinder:
    """Finds the models that a file's conditions name."""

    sections: Mapping[str, tuple[type[Operation[Any]], Any]]
    """The kind and the keys of each of the file's operations whose keys could be read."""
    file: Checking

    def find(self, keys: ModelKeys) -> BroughtModel | None:
        """The model, with what it brings; or None if the operation that gives it is faulty."""
        if (keys.operation is None) == (keys.path is None):
            raise invalid("should have either an `operation` of this file or a record's `path`")
        if keys.path is not None:
            return self._stored(found_from(self.file.folder, keys.path), keys)
        if keys.node or keys.schema_sha256 or keys.coordinates_sha256:
            raise invalid("takes `node` and checksums only with a `path`; remove them")
        kinds = [name for name, kind in all_kinds().items() if kind.gives_models]
        table, name = self.file.document.table, str(keys.operation)
        known = [each for each in table("operations") if table("operations", each).keys() & kinds]
        if name not in known:
            raise invalid(unknown(f"{' or '.join(kinds)} operation", name, known), "operation")
        kind, section = self.sections.get(name, (Operation, None))
        return kind.pending_model(name, section, keys, self.file) if kind.gives_models else None

    def _stored(self, path: str, keys: ModelKeys) -> BroughtModel:
        for record in filter(holds_networks, Path(path).parents):
            raise invalid(f"is inside a training's record; give its folder, {record}", "path")
        is_absent = not Path(path).exists()
        if holds_networks(Path(path)) or (is_absent and not (keys.id or keys.model_id)):
            return BroughtNetwork.stored(path, keys)
        pins = keys.node, keys.schema_sha256, keys.coordinates_sha256
        reference, models = completed(
            ModelReference(path, keys.evolved_id(), *pins, keys.replicate)
        )
        return EvolvedModel(reference, models.composition, self.file.conditions.registry)
