"""Plan the jobs of a `train` operation: one for each seed, and then its tables."""

from pathlib import Path

from trialflow.operations.digests import code_digest
from trialflow.operations.training.course import Course
from trialflow.specs.cognitive.train import TrainPlan
from trialflow.workflow.job import GATHER_CODE, Cost, Job, table_cost
from trialflow.workflow.sizing import Sizing


def training_jobs(plan: TrainPlan, sizing: Sizing) -> list[Job]:
    """A seed is one job however long it takes, since its checkpoints outlive the job."""
    course, seeds, steps = Course.of(plan), plan.section.seeds, plan.section.steps
    cost = Cost(steps * course.step_seconds, 1, 2 * plan.batch_bytes, plan.checkpoint_bytes)
    sizing.admit(len(seeds), len(seeds) * cost.seconds)
    shared = {"course": course.frozen, "steps": steps}
    networks = [
        Job("train_network", shared | {"seed": seed}, (), cost, _stores(course, seed))
        for seed in seeds
    ]
    warnings = [*plan.warnings]
    if (dtype := sizing.execution.dtype) != "float32":
        warnings.append(f"Networks are trained in float32, though execution asks for {dtype}.")
    settings = shared | {
        "operation": plan.operation,
        "id": plan.id,
        "seeds": seeds,
        "warnings": warnings,
        "code": code_digest(GATHER_CODE),
    }
    rows = len(seeds) * (len(course.tasks) * course.held_out + plan.n_weights / 10)
    return [*networks, Job("gather_tables", settings, tuple(networks), table_cost(rows, rows))]


def _stores(course: Course, seed: int) -> tuple[str, ...]:
    return tuple(store.name for store in course.stores(Path(), seed).values())
