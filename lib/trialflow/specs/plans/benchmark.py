"""The `benchmark` operation: compare conditions on one task, block by block."""

from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar, Self

from pydantic import Field

from trialflow.specs.evaluation import EvaluationSpec
from trialflow.specs.faults import Faults, Place, repeats, unknown
from trialflow.specs.plans.section import Section, Targets
from trialflow.specs.registry import Registry
from trialflow.specs.resolution import ResolvedTarget
from trialflow.specs.schema import field_names, spec
from trialflow.specs.targets import EvaluationTarget
from trialflow.specs.values import FolderName, Name

ALPHA = 0.05


def blocks_needed(contrasts: int) -> int:
    """The fewest blocks with which a sign-flip test can pass ALPHA after Holm's correction."""
    return int(2 * contrasts / ALPHA).bit_length()


def sample_warnings(subject: str, targets: list[ResolvedTarget], contrasts: int) -> Iterator[str]:
    """Of too few independent units: blocks, or with `replicate: all`, replicates."""
    samples = dict.fromkeys(
        ("replicate", t.n_replicates) if t.n_replicates else ("block", t.evaluation.blocks)
        for t in targets
    )
    for unit, n in samples:
        if n == 1:
            yield f"{subject} has one {unit}, so it gets no intervals. Raise {unit}s."
        elif n < (needed := blocks_needed(contrasts)):
            yield (
                f"{subject} has {n} {unit}s, and its corrected test cannot reach {ALPHA} with "
                f"fewer than {needed}. Raise {unit}s."
            )


def unpaired_replicates(target: ResolvedTarget, baseline: ResolvedTarget | None) -> str | None:
    if baseline and 0 < target.n_replicates != baseline.n_replicates > 0:
        return (
            f"has {target.n_replicates} replicates and {baseline.id!r} has "
            f"{baseline.n_replicates}, so they cannot be paired; give both the same number"
        )
    return None


@spec
class CaseSection:
    id: Name
    """What tables and figures call the case."""
    conditions: Annotated[tuple[Name, ...], Field(min_length=1)]
    """They share one task and one evaluation, and so meet the same seeds."""
    baseline: Name | None = None
    """The condition that the others are compared with; needed when there are several."""

    def check(self, targets: Targets, faults: Faults) -> None:
        if self.baseline is None and len(self.conditions) > 1:
            faults.add(f"is required; name one of {', '.join(self.conditions)}", "baseline")
        elif self.baseline not in (None, *self.conditions):
            message = unknown("condition of this case", self.baseline, self.conditions)
            faults.add(message, "baseline")
        first = next((targets[name] for name in self.conditions if name in targets), None)
        faults.add_repeats(self.conditions, "conditions")
        for position, name in enumerate(self.conditions):
            if (
                first
                and name in targets
                and (
                    reason := _incomparable(targets[name], first)
                    or unpaired_replicates(targets[name], targets.get(self.baseline or ""))
                )
            ):
                faults.add(f"{name!r} {reason}", "conditions", position)


def unscored(target: ResolvedTarget) -> str:
    choice = "name an `outcome` in its `task_options`, or " * target.composition.task.has_agents
    return f"{target.composition.task.key}, which has no score to compare; {choice}profile it"


def _incomparable(target: ResolvedTarget, first: ResolvedTarget) -> str | None:
    task, first_task = target.composition.task, first.composition.task
    if task.key != first_task.key:
        return f"does {task.key}, but {first.id!r} does {first_task.key}; make a case for each task"
    if task.outcome_key is None:
        return f"does {unscored(target)}"
    if first_task.outcome_key not in (None, task.outcome_key):
        scores = f"{task.outcome_key}, but {first.id!r} by {first_task.outcome_key}"
        return f"is scored by {scores}; give them the same `outcome`"
    if target.evaluation.aggregate == "none":
        return "has the aggregate 'none', which leaves its blocks without a score; use 'mean'"
    differing = [
        name
        for name in field_names(EvaluationSpec)
        if getattr(target.evaluation, name) != getattr(first.evaluation, name)
    ]
    if differing:
        return (
            f"differs from {first.id!r} in {', '.join(differing)}, so their blocks cannot be "
            "paired; give them the same evaluation"
        )
    return None


@spec
class BenchmarkSection(Section):
    cases: Annotated[tuple[CaseSection, ...], Field(min_length=1)]
    """Each a comparison on one task. There is never a score across cases."""

    def references(self) -> Iterator[tuple[Place, str]]:
        for number, case in enumerate(self.cases):
            for position, name in enumerate(case.conditions):
                yield ("cases", number, "conditions", position), name

    def resolve(self, targets: Targets, registry: Registry, faults: Faults) -> Self:
        for number, id in repeats(case.id for case in self.cases).items():
            faults.add(f"{id!r} names an earlier case too; rename one", "cases", number, "id")
        for number, case in enumerate(self.cases):
            with faults.within("cases", number) as inner:
                case.check(targets, inner)
        return self

    def warnings(self, targets: Targets, registry: Registry) -> Iterator[str]:
        for case in self.cases:
            own = (targets[name].composition.to_spec() for name in case.conditions)
            if len({(each.task_options, each.n_agents) for each in own}) > 1:
                yield (
                    f"The conditions of case {case.id} differ in their task options, so its "
                    "contrasts compare tasks as well as models."
                )
            members = [targets[name] for name in case.conditions]
            yield from sample_warnings(f"Case {case.id}", members, len(members) - 1)

    def plan(self, id: str, targets: Mapping[str, EvaluationTarget]) -> "BenchmarkPlan":
        cases = (
            BenchmarkCase(case.id, tuple(targets[name] for name in case.conditions), case.baseline)
            for case in self.cases
        )
        return BenchmarkPlan(id, tuple(cases))


@spec
class BenchmarkCase:
    """Conditions on one task. `baseline` is the id of the one that the others are compared with."""

    id: Name
    conditions: Annotated[tuple[EvaluationTarget, ...], Field(min_length=1)]
    baseline: Name | None = None


@spec
class BenchmarkPlan:
    """Compare conditions with their baselines. There is never a score across cases."""

    operation: ClassVar[str] = "benchmark"

    id: FolderName
    cases: Annotated[tuple[BenchmarkCase, ...], Field(min_length=1)]

    @property
    def targets(self) -> tuple[EvaluationTarget, ...]:
        return tuple(dict.fromkeys(target for case in self.cases for target in case.conditions))

    @property
    def section(self) -> BenchmarkSection:
        cases = (
            CaseSection(case.id, tuple(target.id for target in case.conditions), case.baseline)
            for case in self.cases
        )
        return BenchmarkSection(tuple(cases))
