"""Add to a plan what is simulated: its `conditions`, and the `task` of its fitted models."""

from dataclasses import replace

from trialflow.operations.choices.spec.plan import ChoicesPlan
from trialflow.operations.choices.spec.tasks.columns import FileValues
from trialflow.operations.choices.spec.tasks.conditions import (
    Condition,
    checked_condition,
    label_names,
    named_targets,
)
from trialflow.operations.choices.spec.tasks.fitted import checked_task, found_task
from trialflow.operations.interface import Checking
from trialflow.specs.faults import Faults


def with_simulated(plan: ChoicesPlan, file: Checking, faults: Faults) -> ChoicesPlan:
    """The plan of the files, with its conditions and its task checked against them."""
    section, has_bad_files = plan.section, faults.has("trials")
    targets = named_targets(section.conditions, file.conditions, faults)
    at = "operations", plan.id, plan.operation, "task"
    task = section.task and found_task(section.task, file.tasks, at)
    options = plan.options or label_names(targets.values(), faults)
    if has_bad_files or not options:  # comparing would only find false faults
        return plan
    files, warnings = FileValues(plan.subjects, options), [*plan.warnings]
    groups: dict[str, str] = {}
    conditions: list[Condition] = []
    for position, target in targets.items():
        with faults.within("conditions", position) as own:
            condition = checked_condition(target, section, files, {*plan.subjects, *groups}, own)
            conditions.append(condition)
            groups |= dict.fromkeys(condition.subjects, target.id)
            warnings += condition.warnings
    if task:
        with faults.within("task") as own:
            fitted, said = checked_task(task, section, files, own)
            plan, warnings = replace(plan, task=fitted), warnings + said
    return replace(
        plan,
        options=options,
        simulated=tuple(conditions),
        groups={**plan.groups, **groups},
        warnings=tuple(dict.fromkeys(warnings)),
    )
