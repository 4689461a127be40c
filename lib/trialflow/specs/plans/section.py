"""What the section of any operation provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from trialflow.specs.faults import Faults, Place
from trialflow.specs.parts import Named
from trialflow.specs.registry import Registry
from trialflow.specs.resolution import ResolvedTarget
from trialflow.specs.targets import EvaluationTarget
from trialflow.specs.values import NO_OPTIONS

if TYPE_CHECKING:
    from trialflow.specs.plans import Plan

Targets = Mapping[str, ResolvedTarget]


class Measures(NamedTuple):
    """What is wanted of each trial, beside its row."""

    analyses: Mapping[str, Mapping[str, Any]] = NO_OPTIONS
    """Each analysis's options."""
    record_every: int = 1
    keep: tuple[str, ...] = ()
    """The channels to be stored as they are."""

    def channels(self, registry: Registry) -> tuple[str, ...]:
        needed = (registry.analysis_spec(key).needed(each) for key, each in self.analyses.items())
        return tuple(sorted({*self.keep, *(name for names in needed for name in names)}))


class Section(ABC):
    """An operation as files write it, with its conditions given by name."""

    @abstractmethod
    def references(self) -> Iterator[tuple[Place, str]]:
        """Each condition's name, and where in the section it stands."""

    @abstractmethod
    def resolve(self, targets: Targets, registry: Registry, faults: Faults) -> Self:
        """Check the section and fill in its defaults. `targets` lacks the faulty conditions."""

    @abstractmethod
    def warnings(self, targets: Targets, registry: Registry) -> Iterator[str]:
        """What is allowed, but weakens the result."""

    @abstractmethod
    def plan(self, id: str, targets: Mapping[str, EvaluationTarget]) -> "Plan":
        """The plan that has the named conditions in place of their names."""

    def named_parts(self) -> Iterable[Named]:
        """The registry's entries that it names, beside those of its conditions."""
        return ()

    def located(self, folder: Path) -> Self:
        """The section with its paths counted from the folder of its file."""
        return self

    def runs(self, targets: Targets, registry: Registry) -> Targets:
        """What is simulated: the named conditions, or what a resolved section makes of them."""
        return targets

    def measures(self, run: ResolvedTarget) -> Measures:
        return Measures()

    def examples(self, runs: Targets) -> list[str]:
        """The runs of which a trial is drawn."""
        return list(runs)
