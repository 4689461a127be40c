"""What `trialflow check` says about a valid study."""

from collections.abc import Iterator

from trialflow.report.wording import count
from trialflow.workflow.planning import core_seconds, plan_jobs
from trialflow.workflow.progress import duration
from trialflow.workflow.study import Study


def estimate(study: Study) -> Iterator[str]:
    for operation in study.operations:
        plan = operation.plan
        targets = plan.targets.values()
        rollouts = sum(target.evaluation.n_trials for target in targets)
        ticks = sum(target.evaluation.n_trials * target.horizon for target in targets)
        can_end = any(target.composition.task.typical_episode_ticks for target in targets)
        yield (
            f"  {plan.id} ({plan.operation}): {count(len(targets), 'condition')}, "
            f"{count(rollouts, 'rollout')}, {'at most ' if can_end else ''}{count(ticks, 'tick')}"
        )
    jobs = plan_jobs(study)
    yield f"{count(len(jobs), 'job')}: about {duration(core_seconds(jobs))} on one core."
    yield from (f"Warning: {warning}" for warning in study.warnings)
