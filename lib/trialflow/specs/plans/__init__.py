"""Plans: one operation each, on named conditions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import get_args

from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.faults import Faults, Place, require
from trialflow.specs.plans.ablate import AblationPlan, AblationSection
from trialflow.specs.plans.atlas import AtlasPlan, AtlasSection
from trialflow.specs.plans.benchmark import BenchmarkPlan, BenchmarkSection
from trialflow.specs.plans.evolve import EvolutionPlan, EvolveSection
from trialflow.specs.plans.profile import ProfilePlan, ProfileSection
from trialflow.specs.plans.section import Section, Targets
from trialflow.specs.plans.sweep import SweepPlan, SweepSection
from trialflow.specs.registry import Registry
from trialflow.specs.resolution import ResolvedTarget, resolve_target
from trialflow.specs.schema import field_names, spec
from trialflow.specs.selection import reused_seeds

Plan = BenchmarkPlan | ProfilePlan | SweepPlan | AblationPlan | EvolutionPlan | AtlasPlan
PLAN_TYPES: dict[str, type[Plan]] = {plan.operation: plan for plan in get_args(Plan)}


@spec
class Sections:
    """The operations, of which a plan or an entry of `operations` holds exactly one."""

    benchmark: BenchmarkSection | None = None
    """Compare conditions with a baseline."""
    profile: ProfileSection | None = None
    """Record one condition and analyse each trial."""
    sweep: SweepSection | None = None
    """Run one condition in each cell of a grid, on the same seeds."""
    ablate: AblationSection | None = None
    """Take mechanisms away one at a time, and contrast each with the whole model."""
    evolve: EvolveSection | None = None
    """Search a node's parameters."""
    atlas: AtlasSection | None = None
    """Take the nodes of conditions through the capacity probes."""

    def given(self) -> dict[str, Section]:
        return {kind: section for kind in OPERATIONS if (section := getattr(self, kind))}


OPERATIONS = tuple(field_names(Sections))


@dataclass(frozen=True)
class ResolvedPlan:
    """A plan with every default filled in, and what a reader of its results should be told."""

    id: str
    operation: str
    targets: Targets
    section: Section
    warnings: tuple[str, ...]
    runs: Targets
    """What is simulated: the targets, or the cells or cases that the operation makes of them."""

    @property
    def diagnostic(self) -> bool:
        return any(target.diagnostic for target in self.simulated.values())

    @property
    def simulated(self) -> Targets:
        """The runs, after the training targets of a search."""
        trained = self.section.training if isinstance(self.section, EvolveSection) else ()
        return {**{name: self.targets[name] for name in trained}, **self.runs}

    def to_spec(self) -> Plan:
        """The plan that says all of this outright, and so resolves to the same."""
        return self.section.plan(self.id, {id: t.to_spec() for id, t in self.targets.items()})


def resolve(plan: Plan, registry: Registry = DEFAULT_REGISTRY) -> ResolvedPlan:
    """Check a plan and fill in its defaults. `InvalidInput` lists all of its faults."""
    require(plan, *PLAN_TYPES.values())
    faults = Faults()
    targets: dict[str, ResolvedTarget] = {}
    for target in plan.targets:
        if target.id in targets:
            faults.add("names two different conditions; rename one", "targets", target.id)
        with faults.under("targets", target.id):
            targets[target.id] = resolve_target(target, registry)
    with faults.within(plan.operation) as inner:
        section = resolve_section(plan.section, targets, registry, inner)
    faults.raise_if_any()
    on_their_tasks = () if plan.operation == "atlas" else targets.values()
    warnings = [text for target in on_their_tasks for text in _warnings(target, registry)]
    warnings += (text for target in targets.values() for text in target.model_warnings())
    warnings += section.warnings(targets, registry)
    runs = section.runs(targets, registry)
    return ResolvedPlan(plan.id, plan.operation, targets, section, tuple(warnings), runs)


def resolve_section(
    section: Section, targets: Targets, registry: Registry, faults: Faults
) -> Section:
    """The section with its defaults filled in. Only a profile may rerun a model's training."""
    resolved = section.resolve(targets, registry, faults)
    if not isinstance(section, ProfileSection):
        check_new_seeds(section.references(), targets, faults)
    return resolved


def check_new_seeds(
    references: Iterable[tuple[Place, str]], targets: Targets, faults: Faults
) -> None:
    """Refuse each named condition whose model would be scored on seeds that selected it."""
    for place, name in references:
        target = targets.get(name)
        if target and target.model:
            node, training = target.composition.node, target.model.training
            if reason := reused_seeds(training, node, target.evaluation):
                faults.add(f"{name!r} {reason}", *place)


def validate(plan: Plan, registry: Registry = DEFAULT_REGISTRY) -> Plan:
    """Return the plan if it can run; otherwise raise `InvalidInput`."""
    resolve(plan, registry)
    return plan


def _warnings(target: ResolvedTarget, registry: Registry) -> Iterator[str]:
    composition = target.composition
    node, task = composition.node, composition.task
    if hasattr(options := composition.options, "warnings"):
        yield from options.warnings()
    if target.diagnostic:
        yield (
            f"Condition {target.id} is a short run: it scores {target.window:,} ticks, and "
            f"{task.key} needs {task.minimum_scored_ticks:,}. Its scores are diagnostic only."
        )
    if task.default_warmup and not target.warmup:
        yield (
            f"Condition {target.id} is scored from its first tick, without the usual warm-up of "
            f"{task.key}. For that, set warmup to {task.default_warmup}."
        )
    if target.evaluation.construction_scope == "evaluation" and node.has_network:
        yield f"Condition {target.id} has one wiring throughout; its results hold for that one."
    if not target.model and (preset := registry.default_composition(node.key, task.key)):
        defaults = node.options()
        if all(composition.parameters[key] == getattr(defaults, key) for key in preset.parameters):
            yield (
                f"Condition {target.id} uses the defaults of {node.key}, not its published "
                f"settings for {task.key}. For those, name the preset {preset.id}."
            )
