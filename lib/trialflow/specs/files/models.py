"""A condition's `model`, as an experiment file writes it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from trialflow.specs.composition import CompositionSpec
from trialflow.specs.faults import Faults, InvalidInput, invalid, unknown
from trialflow.specs.files.conditions import Conditions
from trialflow.specs.models import Source, completed
from trialflow.specs.parts import SearchStrategySpec
from trialflow.specs.paths import found_from
from trialflow.specs.plans.evolve import EvolveSection
from trialflow.specs.registry import Registry
from trialflow.specs.schema import salvage, spec
from trialflow.specs.targets import ModelReference, Replicate, Sha256
from trialflow.specs.values import Name, Text


@spec
class ModelKeys:
    operation: Name | None = None
    """An `evolve` operation of this file, which is then waited for."""
    path: Text | None = None
    """Or the record of a finished search."""
    id: Name | None = None
    """`selected`, or a numbered one such as `pareto-0001`."""
    model_id: Name | None = None
    """Another name for `id`."""
    replicate: Replicate = None
    """Which of several independent searches, or `all`."""
    node: Name | None = None
    """With a `path`: the node that the model must be of."""
    schema_sha256: Sha256 | None = None
    """With a `path`: the checksum that the node's design must have."""
    coordinates_sha256: Sha256 | None = None
    """With a `path`: the model's checksum, so that a later search in its place is refused."""


@dataclass(frozen=True)
class ModelFinder:
    searches: Mapping[str, EvolveSection | None]
    """The file's `evolve` operations. A faulty one is None."""
    conditions: Conditions
    registry: Registry
    folder: Path

    def find(self, keys: ModelKeys) -> tuple[Source, CompositionSpec] | None:
        """The model and the composition that it was trained in; None if its search is faulty."""
        if (keys.operation is None) == (keys.path is None):
            raise invalid("should have either an `operation` of this file or a record's `path`")
        if keys.id and keys.model_id:
            raise invalid("is another name for `id`; remove one", "model_id")
        if (id := keys.id or keys.model_id) is None:
            raise invalid("is required; add it, such as `id: selected`", "id")
        pins = keys.node, keys.schema_sha256, keys.coordinates_sha256
        if keys.path is not None:
            path = found_from(self.folder, keys.path)
            reference, models = completed(ModelReference(path, id, *pins, keys.replicate))
            return reference, models.composition
        if any(pins):
            raise invalid("takes `node` and checksums only with a `path`; remove them")
        if keys.operation is None or keys.operation not in self.searches:
            raise invalid(unknown("evolve operation", keys.operation, self.searches), "operation")
        search, known = self.searches[keys.operation], self.conditions.resolved
        if search is None or not all(name in known for name in search.training):
            return None
        if search.run.strategy in self.registry.search_strategies():
            check_id(id, self.registry.search_strategy(search.run.strategy), search, "id")
        try:
            model = search.located(self.folder).pending(known, keys.operation, id, keys.replicate)
        except InvalidInput:  # in the model that the search starts from; its own check says so
            return None
        return model, self.conditions.written[search.training[0]].composition


def check_id(id: str, strategy: SearchStrategySpec, search: EvolveSection, key: str) -> None:
    """Refuse, at `key`, the id of a model that a search cannot find."""
    number = id.rpartition("-")[2]
    position = max(1, int(number)) if number.isdecimal() else 1
    if id != strategy.model_id(position):
        names = f"{strategy.model_id(1)}, {strategy.model_id(2)} and so on"
        has = names if strategy.prefix else strategy.role
        raise invalid(f"{strategy.key} has no model {id!r}, but only {has}", key)
    options = salvage(strategy.options, dict(search.run.options), Faults())
    if options and strategy.prefix:
        most = options.bins ** len(search.training) if strategy.has_archive else options.population
        if position > most:
            raise invalid(f"this search has at most {most:,} models; name an earlier one", key)
