"""Plan the jobs of a `train` operation: one for each seed, and then its tables."""

from trialflow.operations.digests import code_digest
from trialflow.operations.training.course import Course
from trialflow.specs.cognitive.train import TrainPlan
from trialflow.specs.evaluation import Execution
from trialflow.workflow.job import Job, check_job_count

_GATHER_CODE = ("trialflow.analysis", "trialflow.operations", "trialflow.records")


def training_jobs(plan: TrainPlan, execution: Execution, planned: int) -> list[Job]:
    """A seed is one job however long it takes, since its checkpoints outlive the job."""
    course, seeds, steps = Course.of(plan), plan.section.seeds, plan.section.steps
    check_job_count(planned + len(seeds))
    shared = {"course": course.frozen, "steps": steps}
    networks = [
        Job("train_network", shared | {"seed": seed}, seconds=steps * course.step_seconds)
        for seed in seeds
    ]
    warnings = [*plan.warnings]
    if execution.dtype != "float32":
        warnings.append(
            f"Networks are trained in float32, though execution asks for {execution.dtype}."
        )
    settings = shared | {
        "operation": plan.operation,
        "id": plan.id,
        "seeds": seeds,
        "warnings": warnings,
        "code": code_digest(_GATHER_CODE),
    }
    return [*networks, Job("gather_tables", settings, tuple(networks))]
