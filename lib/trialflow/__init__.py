"""trialflow: one file describes an experiment, and Snakemake and JAX run it.

Names are imported on first use, so that checking a config never waits for JAX or pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trialflow.engine.evaluation import (
        Outcome,
        SimResult,
        evaluate,
        network_snapshot,
        simulate,
        task_outcome,
    )
    from trialflow.records.reading import Record, read_record, summary, tables
    from trialflow.records.series import load_trials
    from trialflow.specs.catalogue import DEFAULT_REGISTRY
    from trialflow.specs.composition import CompositionSpec, InteractionCycle, TaskSpec
    from trialflow.specs.evaluation import EvaluationSpec, SeedStreamSpec
    from trialflow.specs.experiments import (
        ExperimentSpec,
        experiment_spec,
        experiments,
        register_experiment,
    )
    from trialflow.specs.faults import InvalidInput
    from trialflow.specs.files.bundle import read_experiment, write_experiment
    from trialflow.specs.files.plan import read_plan, write_plan
    from trialflow.specs.plans import resolve, validate
    from trialflow.specs.plans.ablate import AblationPlan
    from trialflow.specs.plans.atlas import AtlasPlan
    from trialflow.specs.plans.benchmark import BenchmarkCase, BenchmarkPlan
    from trialflow.specs.plans.evolve import EvolutionPlan
    from trialflow.specs.plans.profile import ProfilePlan
    from trialflow.specs.plans.sweep import SweepAxis, SweepPlan
    from trialflow.specs.resolution import resolve_composition
    from trialflow.specs.seeds import derive_seed
    from trialflow.specs.targets import EvaluationTarget
    from trialflow.workflow.launch import RunFailed, run_experiment, run_operation
    from trialflow.workflow.locations import SNAKEFILE

__all__ = [
    "DEFAULT_REGISTRY",
    "SNAKEFILE",
    "AblationPlan",
    "AtlasPlan",
    "BenchmarkCase",
    "BenchmarkPlan",
    "CompositionSpec",
    "EvaluationSpec",
    "EvaluationTarget",
    "EvolutionPlan",
    "ExperimentSpec",
    "InteractionCycle",
    "InvalidInput",
    "Outcome",
    "ProfilePlan",
    "Record",
    "RunFailed",
    "SeedStreamSpec",
    "SimResult",
    "SweepAxis",
    "SweepPlan",
    "TaskSpec",
    "derive_seed",
    "evaluate",
    "experiment_spec",
    "experiments",
    "load_trials",
    "network_snapshot",
    "read_experiment",
    "read_plan",
    "read_record",
    "register_experiment",
    "resolve",
    "resolve_composition",
    "run_experiment",
    "run_operation",
    "simulate",
    "summary",
    "tables",
    "task_outcome",
    "validate",
    "write_experiment",
    "write_plan",
]

_HOMES = {
    "engine.evaluation": (
        "Outcome",
        "SimResult",
        "evaluate",
        "network_snapshot",
        "simulate",
        "task_outcome",
    ),
    "records.reading": ("Record", "read_record", "summary", "tables"),
    "records.series": ("load_trials",),
    "specs.catalogue": ("DEFAULT_REGISTRY",),
    "specs.composition": ("CompositionSpec", "InteractionCycle", "TaskSpec"),
    "specs.evaluation": ("EvaluationSpec", "SeedStreamSpec"),
    "specs.targets": ("EvaluationTarget",),
    "specs.plans.evolve": ("EvolutionPlan",),
    "specs.experiments": (
        "ExperimentSpec",
        "experiment_spec",
        "experiments",
        "register_experiment",
    ),
    "specs.files.bundle": ("read_experiment", "write_experiment"),
    "specs.faults": ("InvalidInput",),
    "specs.files.plan": ("read_plan", "write_plan"),
    "specs.plans": ("resolve", "validate"),
    "specs.plans.ablate": ("AblationPlan",),
    "specs.plans.atlas": ("AtlasPlan",),
    "specs.plans.sweep": ("SweepAxis", "SweepPlan"),
    "specs.plans.benchmark": ("BenchmarkCase", "BenchmarkPlan"),
    "specs.plans.profile": ("ProfilePlan",),
    "specs.resolution": ("resolve_composition",),
    "specs.seeds": ("derive_seed",),
    "workflow.launch": ("RunFailed", "run_experiment", "run_operation"),
    "workflow.locations": ("SNAKEFILE",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
