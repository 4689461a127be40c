"""A search as its jobs see it: all that decides its generations, and what they cost."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from trialflow.operations.chunks import ChunkStore
from trialflow.operations.digests import code_digest, digest, version
from trialflow.operations.workloads import ROW_BYTES, Workload
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.designs import NodeDesignSpec
from trialflow.specs.numerics import Numerics
from trialflow.specs.parts import SearchStrategySpec
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.plans.evolve import EvolveSection
from trialflow.specs.seeds import derive_seed
from trialflow.specs.values import thaw

_CODE = (
    "trialflow.operations.searches.generations",
    "trialflow.operations.searches.running",
    "trialflow.operations.searches.search",
    "trialflow.search.interface",
    "trialflow.specs.designs",
)


@dataclass(frozen=True)
class Search:
    """One replicate. It has no names and no length, so a longer search goes on from a shorter."""

    training: tuple[Workload, ...]
    strategy: SearchStrategySpec
    options: Mapping[str, Any]
    centre: tuple[float, ...]
    scale: float
    measure: str
    direction: str
    seed: int
    replicate: int

    @functools.cached_property
    def frozen(self) -> dict[str, Any]:
        plain = ("options", "centre", "scale", "measure", "direction", "seed", "replicate")
        return {key: thaw(getattr(self, key)) for key in plain} | {
            "training": [
                {"workload": each.frozen}
                | {key: getattr(each.target.evaluation, key) for key in ("blocks", "aggregate")}
                for each in self.training
            ],
            "strategy": self.strategy.key,
            "design": self.design.described(),
            "code": code_digest([*_CODE, *self.strategy.modules]),
            "versions": [version(name) for name in ("numpy", self.strategy.library)],
        }

    @classmethod
    def thaw(cls, frozen: Mapping[str, Any]) -> "Search":
        training = []
        for each in frozen["training"]:
            workload = Workload.thaw(each["workload"])
            keys = {"blocks": each["blocks"], "aggregate": each["aggregate"]}
            target = replace(
                workload.target, evaluation=replace(workload.target.evaluation, **keys)
            )
            training.append(replace(workload, target=target))
        return cls(
            tuple(training),
            DEFAULT_REGISTRY.search_strategy(frozen["strategy"]),
            frozen["options"],
            tuple(frozen["centre"]),
            *(frozen[key] for key in ("scale", "measure", "direction", "seed", "replicate")),
        )

    @functools.cached_property
    def digest(self) -> str:
        return digest(self.frozen)

    def store(self, chunks: Path) -> ChunkStore:
        """Generation g, counted from 1, is the chunk from g − 1 up to g."""
        return ChunkStore(chunks, self.digest)

    def generation_seed(self, generation: int) -> int:
        """Generation 0 is the strategy's setting up."""
        return derive_seed(self.seed, "search", self.replicate, generation)

    @property
    def design(self) -> NodeDesignSpec:
        design = self.training[0].target.composition.node.design
        assert design is not None
        return design

    @property
    def sign(self) -> int:
        return 1 if self.direction == "maximise" else -1

    @functools.cached_property
    def population(self) -> int:
        return int(self.strategy.options(**self.options).population)

    @property
    def generation_trials(self) -> int:
        return self.population * sum(each.n_trials for each in self.training)

    @property
    def generation_seconds(self) -> float:
        return self.population * sum(each.n_trials * each.trial_seconds for each in self.training)

    @property
    def generation_bytes(self) -> int:
        return ROW_BYTES * self.generation_trials + 8 * self.population * len(self.centre)


def searches_of(plan: ResolvedPlan, numerics: Numerics) -> list[Search]:
    """The replicates of an `evolve` plan."""
    section = plan.section
    assert isinstance(section, EvolveSection)
    run, centre = section.run, section.centre(plan.targets)
    training = tuple(Workload(plan.targets[name], numerics) for name in section.training)
    strategy = DEFAULT_REGISTRY.search_strategy(run.strategy)
    settings = run.options, centre, run.initialisation.scale, run.measure, run.direction
    return [
        Search(training, strategy, *settings, run.search_seed, replicate)
        for replicate in range(1, section.replicates + 1)
    ]
