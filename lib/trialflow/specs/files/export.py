"""Write a YAML experiment as a bundle."""

from pathlib import Path

from trialflow.specs.cognitive.trials import Inspect
from trialflow.specs.experiments import ExperimentSpec
from trialflow.specs.faults import Faults, blaming
from trialflow.specs.files.bundle import write_bundle
from trialflow.specs.files.experiment import Experiment, OwnPlan, read_config


def export_experiment(file: Path, folder: Path, inspect: Inspect) -> Path:
    experiment = read_config(file, inspect)
    with blaming(file):
        written = _as_spec(experiment)
    return write_bundle(folder, written, experiment.execution)


def _as_spec(experiment: Experiment) -> ExperimentSpec:
    about, faults = experiment.description, Faults()
    for plan in (each for each in experiment.plans if isinstance(each, OwnPlan)):
        message = f"a bundle has no plan for {plan.operation}; export a copy of the file without it"
        faults.add(message, "operations", plan.id)
    if any(experiment.maze.schedules.values()):
        faults.add(
            "a bundle has no maze sessions; export a copy of the file without it", "schedule"
        )
    if not experiment.plans:
        faults.add("is empty, and a bundle needs one; add an operation", "operations")
    for key in ("title", "question"):
        if getattr(about, key) is None:
            faults.add("is required in a bundle; add it", key)
    faults.raise_if_any()
    plans = [each for each in experiment.plans if not isinstance(each, OwnPlan)]
    plans.sort(key=lambda plan: plan.operation != "evolve")  # others may use their models
    targets = {target.id: target for plan in plans for target in plan.targets}
    return ExperimentSpec(
        **vars(about), conditions=tuple(targets.values()), operations=tuple(plans)
    )
