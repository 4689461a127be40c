"""The values with which a record was made, where an experiment file gives others."""

import json
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from trialflow.records import layout
from trialflow.specs.behaviour.plan import BehaviourPlan
from trialflow.specs.evaluation import EvaluationSpec
from trialflow.specs.files.experiment import OwnPlan
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.plans.evolve import EvolveSection
from trialflow.specs.resolution import ResolvedTarget
from trialflow.specs.schema import parse, to_data

MAX_SHOWN = 300
"""Characters of one table of values. A genome has thousands."""


def recorded_differences(record: Path, plan: ResolvedPlan | OwnPlan) -> list[str]:
    """Each as YAML with its place, such as "`evaluation: {blocks: 1}` in conditions.a".

    They cover the evaluations, the nodes' parameters and a search's centre. A record that cannot be
    read gives none.
    """
    try:
        return [*_differences(record, plan)]
    except (OSError, ValueError, KeyError):
        return []


def _differences(record: Path, plan: ResolvedPlan | OwnPlan) -> Iterator[str]:
    if isinstance(plan, BehaviourPlan):
        yield from _of_conditions(_read(record / layout.RESOLVED), plan.conditions)
    elif isinstance(plan, ResolvedPlan):
        request = _read(record / layout.REQUEST)
        yield from _of_conditions(request, plan.targets.values())
        if isinstance(plan.section, EvolveSection):
            centre = request["evolve"]["run"]["initialisation"]["centre"]
            if centre != plan.section.run.initialisation.centre:
                yield f"`centre: {centre}` in its run.initialisation"


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8"))


def _of_conditions(stored: Mapping[str, Any], targets: Iterable[ResolvedTarget]) -> Iterator[str]:
    earlier = {each["id"]: each for each in stored["targets"]}
    for target in (each for each in targets if each.id in earlier):
        then, now = earlier[target.id], target.composition
        tables = {"evaluation": (parse(EvaluationSpec, then["evaluation"]), target.evaluation)}
        if then["composition"]["node"] in (now.node.key, *now.node.aliases) and not target.model:
            parameters = now.node.options(**then["composition"]["parameters"])
            tables["parameters"] = parameters, now.node_parameters
        shown = [
            f"`{name}: {values}`"
            for name, (old, new) in tables.items()
            if (values := _differing(to_data(old), to_data(new)))
        ]
        if shown:
            yield f"{' and '.join(shown)} in conditions.{target.id}"


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> str | None:
    """The old values that differ, as a YAML table."""
    pairs = (f"{key}: {json.dumps(value)}" for key, value in old.items() if value != new[key])
    text = ", ".join(pairs).replace('"', "")
    return f"{{{text}}}" if 0 < len(text) <= MAX_SHOWN else None
