"""Build a task and draw from it, to find its faults and its size before any job starts."""

import inspect
import warnings
from pathlib import Path

import numpy as np
from jax import Array

from trialflow.cogtask import Phase, Task
from trialflow.cogtask.steps import plain
from trialflow.cogtask.units import in_unit
from trialflow.operations.datasets.generation import draw, sources_of
from trialflow.specs.cognitive.trials import TaskFacts, TaskRequest
from trialflow.specs.faults import InvalidInput, invalid
from trialflow.worlds.cognitive.building import build_task
from trialflow.worlds.cognitive.plugins import explain

TRIED_TRIALS, TRIED_VALUES = 128, 2_000_000
MAX_CHANNELS = 5_000
MAX_PHASES = 500


def inspect_task(request: TaskRequest) -> tuple[TaskFacts, list[Path]]:
    """Its facts, and the user's files that they depend on."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            task, plugin = build_task(request, seed=0)
            _try(task)
        except InvalidInput:
            raise
        except Exception as error:
            raise invalid(explain(error, [*map(Path, request.plugins)]), "task") from None
    said = (str(warning.message) for warning in caught if issubclass(warning.category, UserWarning))
    facts = TaskFacts(
        origin=plugin.path.name if plugin else "file" if request.written else "library",
        description=" ".join((type(task).__doc__ or "").replace("`", "").split())
        if type(task) is not Task
        else "",
        settings={name: _shown(getattr(task, name)) for name in getattr(task, "option_checks", ())},
        dt_ms=in_unit(task.dt),
        steps=task.max_trial_duration(),
        variable_length=task.is_variable_length,
        output_mode=task.output_mode,
        input_features=tuple((str(f.name), f.num) for f in task.input_features),
        output_features=tuple((str(f.name), f.num) for f in task.output_features),
        compiled=task.batcher().obstacle is None,
        sources=sources_of(plugin),
        warnings=tuple(dict.fromkeys(said)),
    )
    return facts, plugin.files if plugin else []


def _shown(value: object) -> str:
    if isinstance(value, Array):
        return str([*map(plain, np.asarray(value))])
    return value.__name__ if inspect.isroutine(value) else str(value)


def _passes(phase: Phase) -> int:
    """How many phases a compiled trial holds, with its loops written out."""
    times: int = getattr(phase, "count", getattr(phase, "max_iterations", 1))
    return times * sum(map(_passes, phase.children())) if phase.IS_COMPOUND else 1


def _try(task: Task) -> None:
    channels, steps = task.num_inputs + task.num_outputs, task.max_trial_duration()
    if channels > MAX_CHANNELS:
        raise ValueError(
            f"it has {channels:,} channels and the limit is {MAX_CHANNELS:,}; use fewer"
        )
    if (passes := _passes(task.phases)) > MAX_PHASES:
        raise ValueError(
            f"a trial has up to {passes:,} phases and the limit is {MAX_PHASES:,}; repeat fewer "
            "times, or give one phase a value for each step"
        )
    if not steps or not task.num_inputs:
        raise ValueError("its trials are empty; give it an input, and a phase that takes time")
    draw(task, range(max(1, min(TRIED_TRIALS, TRIED_VALUES // (steps * channels)))))
    if not task.batcher().is_reproducible:
        raise ValueError(f"{task.batcher().obstacle}; draw from ctx.rng, and give samplers ctx")
