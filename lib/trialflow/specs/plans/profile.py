"""The `profile` operation: record one condition and analyse each trial."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import ClassVar, Self

from trialflow.specs.evaluation import EvaluationTarget
from trialflow.specs.faults import Faults, Place, unknown
from trialflow.specs.parts import AnalysisSpec
from trialflow.specs.plans.section import Targets
from trialflow.specs.registry import Registry
from trialflow.specs.resolution import ResolvedTarget, check_recording
from trialflow.specs.schema import salvage, spec
from trialflow.specs.values import NO_OPTIONS, Count, FolderName, Name, Options, thaw


@spec
class ProfileSection:
    target: Name
    """The condition to record."""
    analyses: tuple[Name, ...] | None = None
    """By default, the node's own list."""
    record_every: Count = 1
    """Record one scored tick in this many."""
    options: Options = NO_OPTIONS
    """Each analysis's options, under its name."""

    def references(self) -> Iterator[tuple[Place, str]]:
        yield ("target",), self.target

    def resolve(self, targets: Targets, registry: Registry, faults: Faults) -> Self:
        target = targets.get(self.target)
        keys = self.analyses
        if keys is None:
            keys = target.composition.node.default_analyses if target else ()
        options = {}
        for position, key in enumerate(keys):
            with faults.under("analyses", *([position] if self.analyses else [])):
                analysis = registry.analysis_spec(key)
                if key in options:
                    faults.add(f"{key!r} is listed twice; remove one", "analyses", position)
                given = thaw(self.options.get(key)) or {}
                options[key] = salvage(analysis.options, given, faults, "options", key)
                self._check_fit(analysis, target, faults)
        if target or self.analyses is not None:
            for key in self.options.keys() - set(keys):
                faults.add(unknown("analysis of this profile", key, keys), "options", key)
        filled = {key: asdict(value) for key, value in options.items() if value is not None}
        resolved = replace(self, analyses=tuple(options), options=filled)
        if target and not any(faults):
            with faults.under():
                check_recording(target, resolved.channels(registry), self.record_every)
        return resolved

    def _check_fit(
        self, analysis: AnalysisSpec, target: ResolvedTarget | None, faults: Faults
    ) -> None:
        if analysis.needs_every_tick and self.record_every > 1:
            faults.add(
                f"should be 1 for {analysis.key}, whose lags are in ticks; "
                "or list `analyses` without it",
                "record_every",
            )
        if target is None:
            return
        composition = target.composition
        if missing := [name for name in analysis.channels if name not in composition.channels]:
            reason = f"needs {' and '.join(missing)}, which {composition.node.key} does not have"
        elif analysis.tasks and composition.task.key not in analysis.tasks:
            reason = f"applies only to {', '.join(analysis.tasks)}"
        elif analysis.max_nodes and (composition.n_nodes or 0) > analysis.max_nodes:
            reason = f"takes at most {analysis.max_nodes:,} nodes"
        else:
            return
        place = [self.analyses.index(analysis.key)] if self.analyses else [analysis.key]
        faults.add(f"{analysis.key} {reason}; list `analyses` without it", "analyses", *place)

    def channels(self, registry: Registry) -> tuple[str, ...]:
        """What the analyses need to have recorded."""
        needed = (registry.analysis_spec(key).channels for key in self.analyses or ())
        return tuple(sorted({name for names in needed for name in names}))

    def warnings(self, targets: Targets, registry: Registry) -> Iterator[str]:
        target = targets[self.target]
        if target.evaluation.aggregate == "none":
            yield f"Condition {target.id} has the aggregate 'none', so its blocks have no score."
        ticks = min(target.window, target.composition.task.typical_episode_ticks or target.window)
        for key, options in self.options.items():
            analysis = registry.analysis_spec(key)
            wanted = analysis.samples_wanted(analysis.options(**options))
            if ticks // self.record_every < wanted:
                yield (
                    f"A trial of {target.id} may give only {ticks // self.record_every:,} samples, "
                    f"and {key} wants {wanted:,}. Its values will be unreliable or missing."
                )

    def plan(self, id: str, targets: Mapping[str, EvaluationTarget]) -> "ProfilePlan":
        return ProfilePlan(id, targets[self.target], self.analyses, self.record_every, self.options)


@spec
class ProfilePlan:
    """Record one condition and describe its dynamics."""

    operation: ClassVar[str] = "profile"

    id: FolderName
    target: EvaluationTarget
    analyses: tuple[Name, ...] | None = None
    record_every: Count = 1
    options: Options = NO_OPTIONS

    @property
    def targets(self) -> tuple[EvaluationTarget, ...]:
        return (self.target,)

    @property
    def section(self) -> ProfileSection:
        return ProfileSection(self.target.id, self.analyses, self.record_every, self.options)
