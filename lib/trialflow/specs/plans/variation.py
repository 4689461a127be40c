"""What the operations that vary one condition have in common."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from trialflow.specs.faults import Faults
from trialflow.specs.plans.benchmark import sample_warnings, unscored
from trialflow.specs.registry import Registry
from trialflow.specs.resolution import ResolvedTarget, resolve_target
from trialflow.specs.targets import EvaluationTarget


def varied(target: ResolvedTarget, name: str, registry: Registry, **changes: Any) -> ResolvedTarget:
    """The tables of settings are changed key by key. An episode stays whole."""
    base = target.composition.to_spec()
    model = target.model and target.model.without(changes.get("parameters", ()))
    tables: dict[str, Any] = {
        key: {**getattr(base, key), **changes.pop(key, {})}
        for key in ("parameters", "task_options", "body_options")
    }
    composition = replace(base, id=f"{base.id[:70]}__{name}", **tables, **changes)
    evaluation = target.evaluation
    if target.composition.task.whole_episodes:
        evaluation = replace(evaluation, horizon=None)
    return resolve_target(EvaluationTarget(name, composition, evaluation), registry).with_model(
        model
    )


def check_one_model(target: ResolvedTarget, faults: Faults) -> None:
    if target.n_replicates:
        message = "has `replicate: all`, which only benchmark, ablate and atlas take; name one"
        faults.add(message, "target")


def check_scored(target: ResolvedTarget, faults: Faults) -> None:
    if target.composition.task.outcome_key is None:
        faults.add(f"does {unscored(target)}", "target")
    elif target.evaluation.aggregate == "none":
        faults.add(
            "has the aggregate 'none', which leaves it without a score; use 'mean'", "target"
        )


def block_warnings(target: ResolvedTarget, contrasts: int) -> Iterator[str]:
    return sample_warnings(f"Condition {target.id}", [target], contrasts)
