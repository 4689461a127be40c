"""What the section of any operation provides."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Protocol, Self

from trialflow.specs.evaluation import EvaluationTarget
from trialflow.specs.faults import Faults, Place
from trialflow.specs.registry import Registry
from trialflow.specs.resolution import ResolvedTarget

if TYPE_CHECKING:
    from trialflow.specs.plans import Plan

Targets = Mapping[str, ResolvedTarget]


class Section(Protocol):
    """An operation as files write it, with its conditions given by name."""

    def references(self) -> Iterator[tuple[Place, str]]:
        """Each condition's name, and where in the section it stands."""

    def resolve(self, targets: Targets, registry: Registry, faults: Faults) -> Self:
        """Check the section and fill in its defaults. `targets` lacks the faulty conditions."""

    def warnings(self, targets: Targets, registry: Registry) -> Iterator[str]:
        """What is allowed, but weakens the result."""

    def plan(self, id: str, targets: Mapping[str, EvaluationTarget]) -> "Plan":
        """The plan that has the named conditions in place of their names."""
