"""The `train` operation: recurrent networks, fitted to cognitive tasks by gradient descent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from trialflow.specs.cognitive.durations import TimeStep
from trialflow.specs.cognitive.trials import TaskFacts, TaskRequest
from trialflow.specs.faults import Faults, Place, repeats
from trialflow.specs.forms import NUMBER, TEXT, also_takes, one_item
from trialflow.specs.schema import spec, to_data
from trialflow.specs.values import NO_OPTIONS, Count, Name, Options, Positive, Seed

DEFAULT_DT_MS, AMBIENT_DT_MS = 20.0, 1.0
DEFAULT_TAU_MS = 100.0
MAX_UNITS, MAX_BATCH, MAX_TASKS, MAX_SEEDS = 2_048, 4_096, 32, 1_000
MAX_HELD_OUT = 100_000
"""Training trials are numbered from here on, and held-out ones from 0."""
MAX_TRAINING_TRIALS = 2_000_000_000
MAX_CHECKPOINTS = 2_000
MAX_MEMORY_BYTES, MAX_STORED_BYTES = 8e9, 20e9
_RATE_KEYS = ("tau", "activation")

Find = Callable[[str, Mapping[str, Any], float | None, Place], tuple[TaskRequest, TaskFacts] | None]


@spec
class Network:
    kind: Literal["gru", "rate"] = "gru"
    """A gated recurrent unit, or a leaky rate network."""
    units: Annotated[Count, Field(le=MAX_UNITS)] = 64
    """The size of the recurrent layer."""
    tau: TimeStep | None = None
    """A rate unit's time constant; by default 100 ms."""
    activation: Literal["relu", "tanh"] | None = None
    """A rate unit's non-linearity; by default `relu`."""

    @property
    def blocks(self) -> int:
        """How many sets of input and recurrent weights it has."""
        return 3 if self.kind == "gru" else 1

    def completed(self) -> "Network":
        if self.kind == "gru":
            return self
        return replace(self, tau=self.tau or DEFAULT_TAU_MS, activation=self.activation or "relu")


@spec
class TaskChoice:
    task: Name
    """A task of this file, of a plugin, or of the library."""
    options: Options = NO_OPTIONS
    """That task's own."""
    name: Name | None = None
    """What tables call it, so that one task can be listed twice; by default the task's own."""


@also_takes(one_item)
def _as_items(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


@also_takes(TEXT, NUMBER)
def _as_choice(value: object) -> object:
    return value if isinstance(value, Mapping | TaskChoice) else {"task": value}


@also_takes(lambda full: {"type": "string", "enum": full["properties"]["kind"]["enum"]})
def _as_network(value: object) -> object:
    return {"kind": value} if isinstance(value, str) else value


@spec
class TrainSection:
    task: Annotated[
        tuple[Annotated[TaskChoice, BeforeValidator(_as_choice)], ...],
        BeforeValidator(_as_items),
        Field(min_length=1),
    ]
    """A task's name, or a list of names and of tables with `task`, `options` and `name`."""
    options: Options = NO_OPTIONS
    """Those of a single task."""
    dt: TimeStep | None = None
    """By default 20 ms, unless a plugin's task has its own."""
    network: Annotated[Network, BeforeValidator(_as_network)] = Field(default_factory=Network)
    """What is trained: a kind, or a table with its size."""
    steps: Annotated[Count, Field(le=MAX_TRAINING_TRIALS)] = 1_000
    """Updates of the weights."""
    batch_size: Annotated[Count, Field(le=MAX_BATCH)] = 32
    """The trials of each task in a step."""
    learning_rate: Positive = 0.005
    """That of the first step. It falls as 1 / sqrt(1 + step / 100)."""
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1)] = (0,)
    """A network is trained for each. It decides the first weights and the training trials."""
    held_out: Annotated[Count, Field(ge=2, le=MAX_HELD_OUT)] = 2_000
    """The trials of each task on which the networks are scored."""
    checkpoint_every: Count = 50
    """The steps after which a network is scored and saved."""


@dataclass(frozen=True)
class TrainedTask:
    name: str
    request: TaskRequest
    facts: TaskFacts


@dataclass(frozen=True)
class TrainPlan:
    operation: ClassVar[str] = "train"

    id: str
    section: TrainSection
    tasks: tuple[TrainedTask, ...]

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(said for task in self.tasks for said in task.facts.warnings))

    def request_data(self) -> dict[str, Any]:
        """The operation as it was asked for, for its record."""
        written = {task.request.name: task.request.to_data()["written"] for task in self.tasks}
        return {"train": to_data(self.section), "tasks": written}

    def size(self) -> str:
        section, names = self.section, ", ".join(task.name for task in self.tasks)
        network = f"{section.network.units:,}-unit {section.network.kind} network"
        networks = f"{len(section.seeds):,} × a {network}"
        return f"{networks} on {names}, {section.steps:,} steps of {section.batch_size:,} trials"

    @property
    def n_channels(self) -> int:
        """At most: channels that tasks share are counted for each."""
        sides = (t.facts.input_features + t.facts.output_features for t in self.tasks)
        return sum(width for features in sides for _, width in features)

    @property
    def batch_bytes(self) -> int:
        """The backward pass keeps about four values for each unit, block and time step."""
        network = self.section.network
        return 4 * self.batch_time_steps * (4 * network.blocks * network.units + self.n_channels)

    @property
    def checkpoint_bytes(self) -> int:
        """Of one seed. Adam has two moments beside each weight."""
        return 12 * self.n_weights * -(-self.section.steps // self.section.checkpoint_every)

    @property
    def n_weights(self) -> int:
        network = self.section.network
        return network.blocks * network.units * (network.units + self.n_channels)

    @property
    def batch_time_steps(self) -> int:
        return self.section.batch_size * sum(task.facts.steps for task in self.tasks)


def plan_training(id: str, section: TrainSection, find: Find, faults: Faults) -> TrainPlan | None:
    at = ("operations", id, "train")
    for key in _RATE_KEYS if faults.has(*at, "network", "kind") else ():
        faults.explain(*at, "network", key)
    with faults.within(*at) as inner:
        _check_settings(section, inner)
    if len(section.task) > MAX_TASKS or faults.has(*at, "dt"):
        return None
    found = [_task(section, position, find, faults, at) for position in range(len(section.task))]
    if not all(found):
        return None
    plan = TrainPlan(id, section, tuple(filter(None, found)))
    with faults.within(*at) as inner:
        _check_time_step(plan, inner)
        _check_size(plan, inner)
    return plan


def _check_settings(section: TrainSection, faults: Faults) -> None:
    for key, size, limit in (
        ("task", len(section.task), MAX_TASKS),
        ("seeds", len(section.seeds), MAX_SEEDS),
    ):
        if size > limit:
            faults.add(f"has {size:,} items and the limit is {limit:,}; use fewer", key)
    for position in repeats(section.seeds):
        faults.add("is listed twice and would give the same network; remove it", "seeds", position)
    for position in repeats(choice.name or choice.task for choice in section.task):
        message = "is listed twice; tell them apart, as in {task: …, options: …, name: hard}"
        faults.add(message, "task", position)
    if section.options and (len(section.task) > 1 or section.task[0].options):
        faults.add("is for a task named alone; list each as {task: …, options: …}", "options")
    for key in _RATE_KEYS:
        if section.network.kind == "gru" and getattr(section.network, key):
            faults.add("is not a setting of a GRU; remove it, or set kind: rate", "network", key)


def _task(
    section: TrainSection, position: int, find: Find, faults: Faults, at: Place
) -> TrainedTask | None:
    choice = section.task[position]
    is_alone = len(section.task) == 1 and not choice.options
    options, at = (section.options, at) if is_alone else (choice.options, (*at, "task", position))
    found = find(choice.task, options, section.dt or DEFAULT_DT_MS, at)
    if found and found[1].sources and section.dt is None:  # only a plugin's task has sources
        own = find(choice.task, options, None, at)
        found = found if own and own[1].dt_ms == AMBIENT_DT_MS else own
    if found and not found[1].compiled:
        message = (
            f"{choice.task} cannot be compiled, so its trials cannot be drawn while training; draw "
            "only from ctx.rng, and branch on drawn values with jnp.where, If or Switch"
        )
        faults.add(message, *at, "task")
        return None
    return found and TrainedTask(choice.name or choice.task, *found)


def _check_time_step(plan: TrainPlan, faults: Faults) -> None:
    steps = sorted({task.facts.dt_ms for task in plan.tasks})
    if len(steps) > 1:
        found = " and ".join(f"{step:g} ms" for step in steps)
        faults.add(f"is needed, since the tasks have time steps of {found}; give one", "dt")
    if (tau := plan.section.network.completed().tau) and tau < steps[-1]:
        message = f"is {tau:g} ms, less than a time step of {steps[-1]:g} ms; raise it, or lower dt"
        faults.add(message, "network", "tau")


def _check_size(plan: TrainPlan, faults: Faults) -> None:
    section = plan.section
    checkpoints = -(-section.steps // section.checkpoint_every)
    memory, stored = plan.batch_bytes, plan.checkpoint_bytes * len(section.seeds)
    rarer = "raise it, or use fewer steps"
    smaller = "lower it, or use fewer units or a longer dt"
    trials = section.steps * section.batch_size
    for key, size, limit, what, remedy in (
        ("steps", trials, MAX_TRAINING_TRIALS, "trials of each task", "use fewer"),
        ("batch_size", memory / 1e9, MAX_MEMORY_BYTES / 1e9, "GB in memory", smaller),
        ("checkpoint_every", checkpoints, MAX_CHECKPOINTS, "checkpoints a seed", rarer),
        ("checkpoint_every", stored / 1e9, MAX_STORED_BYTES / 1e9, "GB of checkpoints", rarer),
    ):
        if size > limit:
            faults.add(f"gives {size:,.0f} {what} and the limit is {limit:,.0f}; {remedy}", key)
