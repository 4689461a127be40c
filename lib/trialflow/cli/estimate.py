"""What `trialflow check` says about a valid study."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import groupby

from trialflow.operations.searches.search import searches_of
from trialflow.operations.sessions.sources import Source
from trialflow.report.wording import count
from trialflow.specs.behaviour.plan import BehaviourPlan
from trialflow.specs.cognitive.train import TrainPlan
from trialflow.specs.cognitive.trials import TrialsPlan
from trialflow.specs.files.experiment import OwnPlan
from trialflow.specs.maze.study import MazeStudy
from trialflow.specs.numerics import Numerics
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.plans.evolve import EvolveSection
from trialflow.workflow.job import Job, core_seconds
from trialflow.workflow.planning import frozen_warnings, plan_jobs
from trialflow.workflow.progress import duration
from trialflow.workflow.requests import megabytes, minutes, shortfalls, size
from trialflow.workflow.sizing import Site
from trialflow.workflow.study import Study


def _size(plan: ResolvedPlan | OwnPlan) -> str:
    if isinstance(plan, TrainPlan | BehaviourPlan):
        return plan.size()
    if isinstance(plan, TrialsPlan):
        steps = f"{'up to ' * plan.facts.variable_length}{count(plan.facts.steps, 'step')}"
        stored = f"{size(plan.n_bytes)} before compression"
        return f"{count(plan.n_trials, 'trial')} of {plan.request.name}, {steps} each, {stored}"
    targets = plan.runs.values()
    noun = {"sweep": "cell", "ablate": "case", "atlas": "cell"}.get(plan.operation, "condition")
    what, repeats = count(len(targets), noun), [(t, t.n_replicates or 1) for t in targets]
    if plan.operation == "sweep":
        what += " and the highest again on fresh seeds"
        repeats.append((max(targets, key=lambda cell: cell.horizon), 1))
    if isinstance(section := plan.section, EvolveSection):
        search, iterations = searches_of(plan, Numerics())[0], section.run.iterations
        what = f"{count(iterations, 'generation')} of {count(search.population, 'candidate')}"
        what = f"{section.replicates} searches of " * (section.replicates > 1) + what
        candidates = section.replicates * iterations * search.population
        repeats += [(each.target, candidates) for each in search.training]
    rollouts = sum(times * target.evaluation.n_trials for target, times in repeats)
    ticks = sum(times * target.evaluation.n_trials * target.horizon for target, times in repeats)
    can_end = any(target.composition.task.typical_episode_ticks for target, _ in repeats)
    return f"{what}, {count(rollouts, 'rollout')}, {'at most ' * can_end}{count(ticks, 'tick')}"


def _subjects(maze: MazeStudy, sessions: Sequence[Source]) -> Iterator[str]:
    for name, schedule in maze.schedules.items():
        stints = ", ".join(f"{len([*run])} × {protocol}" for protocol, run in groupby(schedule))
        ran = sum(bool(source.journals) for source in sessions if source.subject == name)
        state = "simulated" if maze.is_simulated(name) else f"{ran} run"
        if schedule:
            yield f"  {name} on {maze.subjects[name].rig}: {stints} ({state})"
    if not all(map(maze.is_simulated, maze.subjects)):
        yield f"Journals are in {maze.raw_dir}."


def estimate(study: Study, site: Site) -> Iterator[str]:
    for plan in (operation.plan for operation in study.operations):
        work = "frozen, and kept as it is" if plan.id in study.kept else _size(plan)
        yield f"  {plan.id} ({plan.operation}): {work}"
    if study.maze:
        yield from _subjects(study.maze, study.sessions)
    yield from study.notes
    warnings = study.warnings
    if find_spec("jax"):  # a rig's own installation runs no jobs
        jobs = plan_jobs(study, site)
        yield from _costs(jobs, study.execution.max_core_hours, site) if jobs else ()
        warnings += (
            *frozen_warnings(study, site),
            *shortfalls(jobs, study.workspace),
        )
    yield from (f"Warning: {warning}" for warning in warnings)


def _costs(jobs: list[Job], limit: float, site: Site) -> Iterator[str]:
    seconds, costs = core_seconds(jobs), [job.cost for job in jobs]
    yield f"{count(len(jobs), 'job')}: about {duration(seconds)} on one core."
    yield f"  Core-hours: {max(0.01, seconds / 3_600):,.2f}, of a limit of {limit:,.10g}."
    most = [size(1e6 * max(map(megabytes, costs))), count(max(c.threads for c in costs), "core")]
    most += [f"{max(minutes(cost, cost.threads) for cost in costs):,} min"] * site.cluster
    yield f"  A job asks for at most: {', '.join(most)}."
    yield f"  Disk: about {size(sum(cost.disk for cost in costs))}."
