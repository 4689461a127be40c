"""What decides one seed's training, where its results are kept, and what it costs."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from trialflow.operations.chunks import ChunkStore
from trialflow.operations.datasets.dataset import Dataset
from trialflow.operations.digests import code_digest, digest
from trialflow.specs.cognitive.train import Network, TrainPlan
from trialflow.specs.schema import parse, to_data

INTERVAL_PARTS = ("scores", "state")
"""What is stored for each interval between checkpoints."""
FINAL_PARTS = ("trials", "trajectories", "weights", "verdicts", "shortcuts")
"""What is stored of the network after its last step."""

_CODE = (
    "trialflow.analysis.readout",
    "trialflow.analysis.shortcuts",
    "trialflow.analysis.statistics",
    "trialflow.analysis.trial_scores",
    "trialflow.operations.datasets.survey",
    "trialflow.operations.training.course",
    "trialflow.operations.training.held_out",
    "trialflow.operations.training.running",
    "trialflow.operations.training.tables",
    "trialflow.operations.training.verdicts",
    "trialflow.specs.seeds",
    "trialflow.training",
)


@dataclass(frozen=True)
class Course:
    """All but the seed and the number of steps, so that more of either keeps what is finished."""

    tasks: Mapping[str, Dataset]
    """The held-out trials of each are the first of this data set."""
    network: Network
    batch_size: int
    learning_rate: float
    held_out: int
    checkpoint_every: int

    @classmethod
    def of(cls, plan: TrainPlan) -> "Course":
        section = plan.section
        return cls(
            {t.name: Dataset(t.request, t.facts, t.facts.own_seed) for t in plan.tasks},
            section.network.completed(),
            section.batch_size,
            section.learning_rate,
            section.held_out,
            section.checkpoint_every,
        )

    @property
    def settings(self) -> dict[str, Any]:
        numbers = ("batch_size", "learning_rate", "held_out", "checkpoint_every")
        return {"network": to_data(self.network)} | {key: getattr(self, key) for key in numbers}

    @functools.cached_property
    def frozen(self) -> dict[str, Any]:
        tasks = [[name, dataset.frozen] for name, dataset in self.tasks.items()]
        code = [code_digest(_CODE), metadata.version("optax")]
        return {"tasks": tasks, "settings": self.settings, "code": code}

    @classmethod
    def thaw(cls, frozen: Mapping[str, Any]) -> "Course":
        tasks = {name: Dataset.thaw(dataset) for name, dataset in frozen["tasks"]}
        settings = frozen["settings"]
        return cls(tasks, **settings | {"network": parse(Network, settings["network"])})

    def stores(self, folder: Path, seed: int) -> dict[str, ChunkStore]:
        """Each part's, by ranges of steps."""
        tasks = [[name, dataset.placeless] for name, dataset in self.tasks.items()]
        own = digest([self.frozen | {"tasks": tasks}, seed])
        return {p: ChunkStore(folder, digest([own, p])) for p in (*INTERVAL_PARTS, *FINAL_PARTS)}

    def intervals(self, steps: int) -> list[range]:
        size = self.checkpoint_every
        return [range(steps)[start : start + size] for start in range(0, steps, size)]

    @property
    def step_seconds(self) -> float:
        """Scoring a trial costs about a third as much as learning from one."""
        units, trials = (
            self.network.units,
            self.batch_size + self.held_out / self.checkpoint_every / 3,
        )
        time_steps = sum(dataset.facts.steps for dataset in self.tasks.values())
        return trials * time_steps * self.network.blocks * units * (2.6e-8 + 8e-11 * units)
