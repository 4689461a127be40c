"""Experiments: plans on named conditions, under one question and one version."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, Field, PlainValidator

from trialflow.specs.faults import Faults, invalid, repeats, require, unknown
from trialflow.specs.plans import PLAN_TYPES, Plan
from trialflow.specs.schema import spec
from trialflow.specs.targets import EvaluationTarget
from trialflow.specs.values import NO_OPTIONS, FolderName, Name, Options, Text, Texts

EvidenceState = Literal[
    "planned", "exploratory", "tuned", "frozen", "confirmed", "promoted", "retired"
]
FROZEN_STATES = get_args(EvidenceState)[get_args(EvidenceState).index("frozen") :]

_NUMBER = "(0|[1-9][0-9]*)"
_SEMANTIC = rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?"


def _checked_version(version: str) -> str:
    if not re.fullmatch(_SEMANTIC, version):
        raise ValueError('should be a semantic version, such as "1.0.0"')
    return version


def _checked_plan(plan: Any) -> Any:
    if not isinstance(plan, Plan):
        raise ValueError(f"should be a {' or '.join(p.__name__ for p in PLAN_TYPES.values())}")
    return plan


SemanticVersion = Annotated[Name, AfterValidator(_checked_version)]


def version_rank(version: str) -> tuple[list[int], bool]:
    """Numbers count first, and 1.0-draft comes before 1.0."""
    release, dash, _ = version.partition("+")[0].partition("-")
    if not re.fullmatch(r"\d+\.[\d.]+", release):  # such as a date
        release, dash = version, ""
    return [int(digits) for digits in re.findall(r"\d+", release)], not dash


def has_risen(version: str, earlier: str) -> bool:
    """Between equal ranks, any change is a rise."""
    return version != earlier and version_rank(version) >= version_rank(earlier)


@spec
class Description:
    """What an experiment is about, for the readers of its reports."""

    id: FolderName
    """Results go to `results/<id>/`."""
    version: Name = "0.1.0"
    """Raise it to change an experiment that is frozen."""
    title: Text | None = None
    """The heading of the overview; by default the id."""
    question: Text | None = None
    """What the experiment asks, shown under the title."""
    evidence_state: EvidenceState = "exploratory"
    """How far the results may be relied on. Only a person changes it. From `frozen` on, finished
    records are kept as they are until `version` rises."""
    limitations: Texts = ()
    """What readers should know, listed in every report."""

    @classmethod
    def of(cls, experiment: Any) -> "Description":
        """That of an experiment file or an `ExperimentSpec`, which have these keys and more."""
        return cls(**{key: getattr(experiment, key) for key in cls.__dataclass_fields__})


@spec
class ExperimentSpec:
    """Plans that answer one question, in the order in which they are listed."""

    id: FolderName
    version: SemanticVersion
    title: Text
    question: Text
    conditions: Annotated[tuple[EvaluationTarget, ...], Field(min_length=1)]
    """Exactly those that the operations use."""
    operations: Annotated[
        tuple[Annotated[Plan, PlainValidator(_checked_plan)], ...], Field(min_length=1)
    ]
    evidence_state: EvidenceState = "exploratory"
    limitations: Texts = ()
    metadata: Options = NO_OPTIONS
    """Anything else; trialflow only carries it along."""

    def __post_init__(self) -> None:
        faults = Faults()
        for message, key, position in self._disagreements():
            faults.add_another(message, key, position)
        faults.raise_if_any()

    def _disagreements(self) -> Iterator[tuple[str, str, int]]:
        declared = {target.id: target for target in reversed(self.conditions)}
        used = {target.id for plan in self.operations for target in plan.targets}
        for position, id in repeats(target.id for target in self.conditions).items():
            yield f"{id!r} is listed twice; remove one", "conditions", position
        for position, id in repeats(plan.id for plan in self.operations).items():
            yield f"{id!r} names an earlier operation too; rename one", "operations", position
        for position, target in enumerate(self.conditions):
            if target.id not in used:
                yield f"no operation uses {target.id!r}; remove it", "conditions", position
        for position, plan in enumerate(self.operations):
            at = "operations", position
            for target in plan.targets:
                if target.id not in declared:
                    yield f"uses {target.id!r}; add it to `conditions`", *at
                elif _definition(target) != _definition(declared[target.id]):
                    message = f"defines {target.id!r} differently; make them the same"
                    yield f"{message}, or give it another name", *at


def _definition(target: EvaluationTarget) -> EvaluationTarget:
    return replace(target, composition=replace(target.composition, id="any"))


_REGISTERED: dict[tuple[str, str], ExperimentSpec] = {}


def register_experiment(experiment: ExperimentSpec) -> ExperimentSpec:
    """Make an experiment known to this process, by its id and version, and return it."""
    require(experiment, ExperimentSpec)
    if (key := (experiment.id, experiment.version)) in _REGISTERED:
        raise invalid(f"{key[0]} {key[1]} is registered already; raise its version")
    _REGISTERED[key] = experiment
    return experiment


def experiments() -> list[tuple[str, str]]:
    """The id and version of each registered experiment."""
    return sorted(_REGISTERED)


def experiment_spec(id: str, version: str) -> ExperimentSpec:
    if (id, version) not in _REGISTERED:
        known = [" ".join(key) for key in _REGISTERED]
        raise invalid(
            unknown("experiment", f"{id} {version}", known)
            if known
            else "no experiment is registered; call register_experiment first"
        )
    return _REGISTERED[id, version]
