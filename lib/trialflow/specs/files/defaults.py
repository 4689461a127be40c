"""The defaults of a YAML experiment, where they differ from those of plans and the Python specs.

These classes only read a file. Its plans hold the plain specs, with each value written out.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from trialflow.specs.evaluation import EvaluationSpec
from trialflow.specs.plans.evolve import (
    EvolutionPlan,
    EvolveSection,
    NormalInitialisation,
    RunConfig,
)
from trialflow.specs.schema import spec
from trialflow.specs.targets import EvaluationTarget
from trialflow.specs.values import Count, Integer


@spec
class EvaluationKeys(EvaluationSpec):
    """The repetition protocol. The block is the independent unit of every statistic."""

    blocks: Count = 16
    warmup: Annotated[Integer, Field(ge=0)] | None = None
    """Ticks run but not scored; by default the task's, whatever the `horizon`."""

    def __post_init__(self) -> None:
        """Leave a missing warm-up open, for the task to fill in."""


@spec
class InitialisationKeys(NormalInitialisation):
    """The first generation is normal about a centre, in the coordinates of the node's design."""

    centre: Literal["zero", "composition", "model"] = "composition"


@spec
class RunKeys(RunConfig):
    """All that decides a search but its targets."""

    initialisation: InitialisationKeys = Field(kw_only=True)


@spec
class EvolveKeys(EvolveSection):
    run: RunKeys

    def plan(self, id: str, targets: Mapping[str, EvaluationTarget]) -> EvolutionPlan:
        start = NormalInitialisation(**vars(self.run.initialisation))
        run = replace(RunConfig(**vars(self.run)), initialisation=start)
        return replace(super().plan(id, targets), run=run)
