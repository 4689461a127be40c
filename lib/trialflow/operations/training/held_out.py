"""Score a network on a task's held-out trials."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from trialflow.analysis.statistics import t_interval, wilson_interval
from trialflow.cogtask import Task
from trialflow.cogtask.batching import Batch, Parts
from trialflow.cogtask.timeline import phase_codes
from trialflow.operations.datasets.generation import unused_name, variable_columns
from trialflow.training.lessons import Outcome
from trialflow.training.loop import Trainer
from trialflow.training.networks import Weights

MAX_BATCH, BATCH_VALUES = 500, 32_000_000
TRACED_TRIALS, COMPONENTS = 48, 3


def draw(task: Task, first: int, width: int) -> Batch:
    """As many trials as fit in memory with `width` values for each step, besides their own."""
    values = task.max_trial_duration() * (task.num_inputs + task.num_outputs + width)
    size = max(1, min(MAX_BATCH, BATCH_VALUES // values))
    return task.draw_batch(size, first, Parts(True, True, task.get_trial_columns, True))


def _trial_scores(outcome: Outcome) -> NDArray[np.float64]:
    """Their mean is the accuracy, or else R², which a constant target leaves undefined."""
    target, choice = np.asarray(outcome.target, float), np.asarray(outcome.choice, float)
    if target.ndim == 1:
        return np.asarray(choice == target, float)
    variance = target.var(axis=0).sum() if np.ptp(target, axis=0).any() else np.nan
    return np.asarray(1 - ((choice - target) ** 2).sum(axis=1) / variance)


class HeldOut:
    """Trials are drawn again for each test, so that only a batch is ever in memory."""

    def __init__(self, trainer: Trainer, position: int, task: Task, count: int) -> None:
        self._trainer, self._position, self._task, self._count = trainer, position, task, count

    def _batches(self, weights: Weights) -> Iterator[tuple[Batch, Outcome, Any]]:
        """Rounding can depend on a batch's shape, so even the last is whole."""
        network, first = self._trainer.network.spec, 0
        while first < self._count:
            batch = draw(self._task, first, (1 + network.blocks) * network.units)
            outcome, states = self._trainer.test(self._position, weights, batch._replace(meta=None))
            yield batch, outcome, states
            first += batch.mask.shape[1]

    def _outcome(self, weights: Weights) -> Outcome:
        parts = [jax.device_get(outcome) for _, outcome, _ in self._batches(weights)]
        return Outcome._make(np.concatenate(p)[: self._count] for p in zip(*parts, strict=True))

    def scores(self, weights: Weights) -> dict[str, Any]:
        outcome = self._outcome(weights)
        is_class = outcome.target.ndim == 1
        estimate = (wilson_interval if is_class else t_interval)(_trial_scores(outcome))
        commonest = np.unique(outcome.target, return_counts=True)[1].max()
        return {
            "loss": np.mean(outcome.loss, dtype=float),
            "measure": "accuracy" if is_class else "r2",
            "n": self._count,
            "score": estimate.mean,
            "ci_lower": estimate.lower,
            "ci_upper": np.minimum(1.0, estimate.upper),
            "chance": commonest / self._count if is_class else 0.0,
            "response_error": np.mean(outcome.response_error, dtype=float),
        }

    def trials(self, weights: Weights, outputs: list[str]) -> tuple[pd.DataFrame, list[str]]:
        """A row for each trial, and which of its columns are the task's variables."""
        outcome = self._outcome(weights)
        own: dict[str, Any] = {
            "trial": range(self._count),
            "decision_step": outcome.decision,
            "score": _trial_scores(outcome),
            "response_error": outcome.response_error,
        }
        for kind, values in (("target", outcome.target), ("choice", outcome.choice)):
            if values.ndim == 1:
                own[kind] = values
            else:
                names = (kind + name.removeprefix("target") for name in outputs)
                own |= zip(names, values.T, strict=True)
        drawn = [
            pd.DataFrame(
                variable_columns(batch.meta) | {"length": np.asarray(batch.mask).sum(axis=0)}
            )
            for batch, _, _ in self._batches(weights)
        ]
        variables = []
        for key, column in pd.concat(drawn, ignore_index=True).head(self._count).items():
            name = unused_name(str(key), {*own, "seed", "task", "target", "choice"})
            own[name] = column.astype("int32") if column.dtype == bool else column
            variables.append(name)
        return pd.DataFrame(own), variables

    def trajectories(self, weights: Weights) -> pd.DataFrame:
        """The first trials' states on their own principal components."""
        batch, _, states = next(self._batches(weights))
        shown = slice(min(TRACED_TRIALS, self._count))
        mask = np.asarray(batch.mask).T
        codes, _, names = phase_codes(batch.leaves, *mask.shape)
        trial, step = mask[shown].nonzero()
        points = np.asarray(states[:, shown], float)[step, trial]
        phase = pd.Series(np.array(names)[codes[trial, step]], dtype="str")
        columns = {f"pc{n}": values for n, values in enumerate(_components(points).T, start=1)}
        return pd.DataFrame({"trial": trial, "step": step, "phase": phase, **columns})


def _components(points: NDArray[np.float64]) -> NDArray[np.float32]:
    centred = np.pad(points - points.mean(axis=0), ((0, 0), (0, COMPONENTS)))  # for tiny networks
    with threadpool_limits(1):
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :COMPONENTS]
        signs = np.sign(axes[abs(axes).argmax(axis=0), range(COMPONENTS)])
        return np.asarray(centred @ (axes * signs), np.float32)
