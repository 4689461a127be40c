"""How a data set is cut into chunks, and what those cost."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from trialflow.operations.chunks import ChunkStore
from trialflow.operations.digests import code_digest, digest
from trialflow.records.layout import LABEL
from trialflow.specs.cognitive.trials import TaskFacts, TaskRequest, TrialsPlan
from trialflow.specs.numerics import power_of_two
from trialflow.specs.schema import parse, to_data

CHUNK_VALUES = 8_000_000
MAX_CHUNK_TRIALS = 8_192
BATCH_TRIALS = 256
GROUP_STEPS = 8_192

_CODE = (
    "trialflow.cogtask",
    "trialflow.operations.datasets.dataset",
    "trialflow.operations.datasets.generation",
    "trialflow.records.series",
    "trialflow.specs.cognitive",
    "trialflow.specs.plugins",
    "trialflow.worlds.cognitive",
)


def code_version() -> list[str]:
    return [code_digest(_CODE), metadata.version("jax"), metadata.version("jaxlib")]


def _columns(prefix: str, features: tuple[tuple[str, int], ...]) -> list[str]:
    return [f"{prefix}_{name}_{unit}" for name, width in features for unit in range(width)]


@dataclass(frozen=True)
class Dataset:
    """The trials of one task and seed, however many of them are asked for."""

    request: TaskRequest
    facts: TaskFacts
    seed: int

    @classmethod
    def of(cls, plan: TrialsPlan) -> "Dataset":
        seed = plan.section.seed
        return cls(plan.request, plan.facts, plan.facts.own_seed if seed is None else seed)

    @functools.cached_property
    def frozen(self) -> dict[str, Any]:
        task = {"request": self.request.to_data(), "facts": to_data(self.facts)}
        return task | {"seed": self.seed, "code": code_version()}

    @classmethod
    def thaw(cls, frozen: Mapping[str, Any]) -> "Dataset":
        return cls(
            TaskRequest.from_data(frozen["request"]),
            parse(TaskFacts, frozen["facts"]),
            frozen["seed"],
        )

    @property
    def placeless(self) -> dict[str, Any]:
        """What names its stores. Where a plugin lies is no part of that."""
        return self.frozen | {"request": self.frozen["request"] | {"plugins": []}}

    def stores(self, folder: Path, split: str) -> tuple[ChunkStore, ChunkStore]:
        """Of a split's steps, and of its rows."""
        steps, rows = (
            ChunkStore(folder, digest([self.placeless, split, n])) for n in ("steps", "rows")
        )
        return steps, rows

    @property
    def trial_values(self) -> int:
        """A step's bookkeeping costs about as much as four values."""
        return self.facts.values_per_trial + 4 * self.facts.steps

    @property
    def chunk_trials(self) -> int:
        fitting = CHUNK_VALUES // self.trial_values
        return power_of_two(min(fitting, MAX_CHUNK_TRIALS if self.facts.compiled else BATCH_TRIALS))

    @property
    def trial_seconds(self) -> float:
        return 4e-8 * self.facts.values_per_trial + (5e-6 if self.facts.compiled else 2e-2)

    def chunks(self, trials: range) -> Iterator[range]:
        size = self.chunk_trials
        return (trials[start : start + size] for start in range(0, len(trials), size))

    @property
    def series(self) -> dict[str, Any]:
        """The fields of its `SeriesLayout`."""
        facts = self.facts
        vector = facts.output_mode == "vector"
        return {
            "steps": facts.steps,
            "inputs": _columns("input", facts.input_features),
            "targets": _columns("target", facts.output_features) if vector else [LABEL],
            "file_trials": self.chunk_trials,
            "group_trials": min(self.chunk_trials, power_of_two(GROUP_STEPS // facts.steps)),
        }
