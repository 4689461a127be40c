"""Workloads: what is computed for each trial of a condition, and what that costs."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import metadata
from typing import Any

from trialflow.operations.digests import code_digest, digest
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.catalogue.analyses import DECODER
from trialflow.specs.evaluation import Dtype, EvaluationSpec
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.plans.section import Measures
from trialflow.specs.resolution import ResolvedTarget, resolve_composition
from trialflow.specs.schema import parse, to_data
from trialflow.specs.targets import EvaluationTarget
from trialflow.specs.values import thaw

CHUNK_SECONDS = 1.0
MAX_CHUNK_TRIALS = 1_024
EXAMPLE_TICKS = 2_000
EXAMPLE_VALUES = 20_000_000

SHARED_CODE = (
    "trialflow.engine",
    "trialflow.nodes.interface",
    "trialflow.nodes.wiring",
    "trialflow.operations.simulation",
    "trialflow.specs.seeds",
    "trialflow.worlds.interface",
)
_ANALYSIS_CODE = ("trialflow.analysis.outputs", "trialflow.analysis.statistics")


@dataclass(frozen=True)
class Workload:
    target: ResolvedTarget
    dtype: Dtype
    measures: Measures = Measures()  # noqa: RUF009
    is_example: bool = False
    """Whether it keeps each tick of a trial for drawing, rather than a row for each trial."""

    @functools.cached_property
    def frozen(self) -> dict[str, Any]:
        """All that decides a trial's results: no name, no number of blocks, no aggregate."""
        composition, given = self.target.composition, self.target.evaluation
        bare = EvaluationSpec()
        evaluation = replace(given, blocks=1, aggregate=bare.aggregate, streams=bare.streams)
        if given.topology_seed == given.root_seed:
            evaluation = replace(evaluation, topology_seed=None)
        target = EvaluationTarget("any", replace(composition.to_spec(), id="any"), evaluation)
        task, analyses = composition.task, self._analyses
        options = composition.options
        parts = [
            composition.node,
            task,
            *map(DEFAULT_REGISTRY.analysis_spec, analyses),
        ]
        modules = [*SHARED_CODE, *(module for part in parts for module in part.modules)]
        modules += list(_ANALYSIS_CODE) if analyses else []
        return {
            "target": to_data(target),
            "dtype": self.dtype,
            "measures": thaw(self.measures._asdict()),
            "is_example": self.is_example,
            "ports": [composition.n_inputs, task.n_effectors],
            "outcome": [task.outcome_key, task.floor, task.ceiling],
            "implementations": [part.implementation for part in parts],
            "code": code_digest(modules),
            "files": options.fingerprint() if hasattr(options, "fingerprint") else {},
            "jax": [metadata.version("jax"), metadata.version("jaxlib")],
        }

    @classmethod
    def thaw(cls, frozen: Mapping[str, Any]) -> "Workload":
        written = parse(EvaluationTarget, frozen["target"])
        # Its evaluation has been checked, and an example may be shorter than a user's could be.
        target = ResolvedTarget(
            written.id, resolve_composition(written.composition), written.evaluation
        )
        return cls(target, frozen["dtype"], Measures(**frozen["measures"]), frozen["is_example"])

    @functools.cached_property
    def digest(self) -> str:
        return digest(self.frozen)

    @property
    def n_trials(self) -> int:
        return self.target.evaluation.n_trials

    @functools.cached_property
    def trial_seconds(self) -> float:
        """A fixed model of one core's time, so that sizes never depend on a clock or a machine."""
        composition = self.target.composition
        ticks = min(self.target.horizon, composition.episode_ticks or 2**31)
        seconds = 5e-4 + ticks * composition.neural_frames * (1e-6 + 1.5e-9 * composition.work)
        if self.by_block:
            return seconds + 2.5e-3
        return seconds * (4 if self.measures.analyses else 1)

    @property
    def by_block(self) -> bool:
        """Whether an analysis needs all of a block at once."""
        return any(DEFAULT_REGISTRY.analysis_spec(key).combination for key in self._analyses)

    @property
    def _analyses(self) -> list[str]:
        return sorted(self.measures.analyses) + [DECODER] * (
            self.target.evaluation.scoring == "decoder"
        )

    @property
    def chunk_trials(self) -> int:
        """The trials in a full chunk, and about the most that a kill can lose.

        It is a power of two, or else one block.
        """
        if self.by_block:
            return self.target.evaluation.trials_per_block
        fitting = min(MAX_CHUNK_TRIALS, max(1, int(CHUNK_SECONDS / self.trial_seconds)))
        return 1 << fitting.bit_length() - 1

    def replicates(self) -> "dict[int, Workload]":
        """The workload of each of its target's models."""
        if not self.target.n_replicates:
            return dict.fromkeys(self.target.replicates(), self)
        return {n: replace(self, target=own) for n, own in self.target.replicates().items()}

    def example(self) -> "Workload":
        """The start of the first trial, recorded for drawing."""
        target = self.target
        affordable = EXAMPLE_VALUES // (target.composition.n_nodes or 1)
        horizon = target.warmup + min(target.window, EXAMPLE_TICKS, affordable)
        evaluation = replace(
            target.evaluation, blocks=1, trials_per_block=1, horizon=horizon, scoring="native"
        )
        return Workload(replace(target, evaluation=evaluation), self.dtype, is_example=True)


def workloads_of(plan: ResolvedPlan, dtype: Dtype) -> dict[str, Workload]:
    """The workload of each of a plan's runs."""
    return {
        name: Workload(run, dtype, plan.section.measures(run)) for name, run in plan.runs.items()
    }
