"""What every node, task, analysis, network, model and control promises, tested by a brief run."""

import inspect
import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import jax
import numpy as np

from trialflow.analysis.choices.contract import broken_on_example
from trialflow.analysis.limits import kept_limits
from trialflow.analysis.outputs import as_statistics
from trialflow.engine.evaluation import SimResult, evaluate, network_snapshot, simulate
from trialflow.engine.loop import Loop
from trialflow.engine.program import build_loop, separate
from trialflow.nodes.recurrent_contract import UNITS, broken_promises
from trialflow.operations.simulation.computing import analysis_setting
from trialflow.sequence import SequenceControl, SequenceStepResult
from trialflow.specs import hooks
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.choice_models import ChoiceModelSpec
from trialflow.specs.cognitive.network import Network
from trialflow.specs.cognitive.network_kinds import NetworkSpec
from trialflow.specs.composition import CompositionSpec
from trialflow.specs.evaluation import EvaluationSpec
from trialflow.specs.faults import InvalidInput, refusal
from trialflow.specs.numerics import Numerics
from trialflow.specs.parts import AnalysisSpec, NodeSpec, TaskEntry
from trialflow.specs.resolution import ResolvedComposition, resolve_composition, resolve_target
from trialflow.specs.targets import EvaluationTarget
from trialflow.specs.user_code import explain
from trialflow.specs.values import NO_OPTIONS

Tested = NodeSpec | TaskEntry | AnalysisSpec | NetworkSpec | ChoiceModelSpec | type[SequenceControl]

N_NODES, TICKS, BLOCKS, VISITS = 30, 60, 4, 200
"""The size of the brief runs in which a part is tried."""
_MAZE = {"sequence": (1, 2, 3, 4), "total_arms": 8}
_TRACED = (
    "this branches on a value that is not known while JAX compiles; use `jnp.where`, or annotate "
    "the option as STRUCTURAL"
)
_OF_EVERY_TRIAL = {"rate_mean", "rate_var", "alive"}


def check_contract(
    part: Tested,
    options: Mapping[str, Any] = NO_OPTIONS,
    task_options: Mapping[str, Any] = NO_OPTIONS,
) -> None:
    """Run a registered part, and raise `InvalidInput` with each promise that it breaks.

    `options` are its parameters or options, or a control's arguments, where the defaults won't do.
    `task_options` are for the task in which a node or an analysis is tried.
    """
    try:
        match part:
            case NodeSpec():
                task = (*part.tasks, "wall")[0]
                broken = [*_closed_loop(_composition(part.key, task, options, task_options))]
            case TaskEntry():
                node = DEFAULT_REGISTRY.default_node
                broken = [*_closed_loop(_composition(node, part.key, task_options=options))]
            case AnalysisSpec():
                broken = [*_analysis(part, options, task_options)]
            case NetworkSpec():
                broken = [*broken_promises(Network(part.key, UNITS, options=options))]
            case ChoiceModelSpec():
                broken = [*broken_on_example(part, part.options(**options))]
            case _:
                broken = [*_control(part(**_needed_arms(part) | {**options}))]
    except InvalidInput as error:
        raise InvalidInput(error.faults, name_of(part)) from error
    except Exception as error:
        reason = explain(error)
        if isinstance(error, jax.errors.TracerBoolConversionError):
            reason = f"{reason.partition('TypeError')[0]}{_TRACED}"
        raise refusal(name_of(part), f"cannot run: {reason}") from error
    if broken:
        raise refusal(name_of(part), *broken)


def name_of(part: Tested) -> str:
    """The name by which messages call a part: its key, or a control's class name."""
    return part.__name__ if isinstance(part, type) else part.key


def _composition(
    node: str,
    task: str,
    parameters: Mapping[str, Any] = NO_OPTIONS,
    task_options: Mapping[str, Any] = NO_OPTIONS,
) -> ResolvedComposition:
    return resolve_composition(
        CompositionSpec("contract", node, task, N_NODES, parameters, task_options)
    )


def _horizon(composition: ResolvedComposition) -> int | None:
    return None if composition.task.whole_episodes else TICKS


def _recorded(composition: ResolvedComposition) -> SimResult:
    horizon = _horizon(composition)
    return simulate(composition.to_spec(), horizon=horizon, record=composition.channels)


def _traced(target: EvaluationTarget) -> tuple[str, list[bytes]]:
    """A start and a tick as JAX sees them. A draw from NumPy would be a constant in here."""
    loop = build_loop(*separate(resolve_target(target), Numerics()))
    traced = jax.make_jaxpr(lambda key: loop.tick(loop.start(*_keys(loop, key))))(jax.random.key(0))
    return re.sub(r"0x\w+", "", str(traced)), [np.asarray(c).tobytes() for c in traced.consts]


def _keys(loop: Loop, key: jax.Array) -> tuple[jax.Array, ...]:
    own = jax.random.split(key, agents) if (agents := loop.world.n_agents) else key
    return own, key, own


def _closed_loop(composition: ResolvedComposition) -> Iterator[str]:
    task, evaluation = composition.task, EvaluationSpec(BLOCKS, horizon=_horizon(composition))
    target = EvaluationTarget("contract", composition.to_spec(), evaluation)
    rows = evaluate(target)
    sim = _recorded(composition)
    if {*rows["status"], sim.status} != {"ok"}:
        yield "gives values that are not finite; keep its state bounded"
        return
    declared = {*filter(None, [task.outcome_key]), *task.metrics}
    if (given := sim.metrics.keys() - _OF_EVERY_TRIAL) != declared:
        yield (
            f"`metrics` gives {sorted(given)}, and the entry's `outcome_key` and `metrics` name "
            f"{sorted(declared)}; make them agree"
        )
    elif (rows["raw_score"] > task.ceiling).any():
        yield f"scores {rows['raw_score'].max():g}, above its `ceiling`; raise that"
    first = {"rate_mean": rows["rate_mean"][0], task.outcome_key or "": rows["raw_score"][0]}
    differs = any(sim.metrics[key] != value for key, value in first.items() if key in sim.metrics)
    if differs or _traced(target) != _traced(target):
        yield "gives another trial on the same seeds; draw only from `key`, and keep no other state"
    spikes = sim.recording["spikes"]
    if spikes.min() < 0 or spikes.max() > 1:
        yield f"`step` emits activity from {spikes.min():g} to {spikes.max():g}; keep it in [0, 1]"
    if network := network_snapshot(sim):
        n = composition.n_nodes
        shapes = {
            "recurrent": (n, n),
            "inputs": (composition.n_inputs, n),
            "outputs": (n, task.n_effectors),
        }
        for name in (name for name, shape in shapes.items() if network[name].shape != shape):
            yield f"`snapshot` should give `{name}` the shape {shapes[name]}"
    for key in composition.node.default_analyses:
        yield from _measured(DEFAULT_REGISTRY.analysis_spec(key), NO_OPTIONS, composition, sim)


def _analysis(
    analysis: AnalysisSpec, options: Mapping[str, Any], task_options: Mapping[str, Any]
) -> Iterator[str]:
    needed = set(analysis.needed(vars(analysis.options(**options))))
    nodes = [key for key in DEFAULT_REGISTRY.nodes() if not DEFAULT_REGISTRY.node_spec(key).tasks]
    tasks = analysis.tasks or ["wall", *DEFAULT_REGISTRY.tasks()]
    for node, task in product([DEFAULT_REGISTRY.default_node, *nodes], tasks):
        if needed <= {*_composition(node, task).channels}:
            composition = _composition(node, task, task_options=task_options)
            yield from _measured(analysis, options, composition, _recorded(composition))
            return
    yield f"no node and task record all of {sorted(needed)}; correct its `channels` or `tasks`"


def _measured(
    analysis: AnalysisSpec,
    given: Mapping[str, Any],
    composition: ResolvedComposition,
    sim: SimResult,
) -> Iterator[str]:
    options = analysis.options(**given)
    names = {*analysis.needed(vars(options)), *analysis.optional_channels} & sim.recording.keys()
    channels = {name: sim.recording[name] for name in names} | analysis_setting(composition)
    outputs = [analysis.load()(channels, options) for _ in range(2)]
    if analysis.combination:
        return
    first, second = map(as_statistics, outputs)
    if lacking := sorted(analysis.headline.keys() - first.keys()):
        yield f"{analysis.key} gives {sorted(first)}, and not {lacking} of its `headline`; add them"
    for name, limits in hooks.limits(options, analysis.limits).items():
        if name in first and kept_limits(limits, first[name]) != tuple(limits):
            yield f"{analysis.key} gives a {name} of {first[name]:g}; correct it, or its `limits`"
    if not np.array_equal([*first.values()], [*second.values()], equal_nan=True):
        yield f"{analysis.key} gives other values for the same recording; seed its random draws"


def _needed_arms(control: type[SequenceControl]) -> dict[str, Any]:
    """A maze for a control that has none by default."""
    arguments = inspect.signature(control).parameters.values()
    return {a.name: _MAZE[a.name] for a in arguments if a.name in _MAZE and a.default is a.empty}


def _control(control: SequenceControl) -> Iterator[str]:
    arms = range(1, control.total_arms + 1)
    visits = np.random.default_rng(0).integers(0, arms.stop, VISITS).tolist()
    steps = [*control.foreach_steps(visits, pass_initial_step=True)]
    if not all(isinstance(result, SequenceStepResult) for _, _, result in steps):
        yield "`protocol` should yield a SequenceStepResult for every input"
        return
    if steps != [*control.foreach_steps(visits, pass_initial_step=True)]:
        yield "judges the same visits differently on replay; keep all state inside `protocol`"
    if any(arm not in arms for _, _, result in steps for arm in result.possible):
        yield f"`possible` should hold only the arms 1 to {control.total_arms}"
