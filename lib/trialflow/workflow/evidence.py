"""The guard of frozen experiments: their finished records stay as they are until the version rises.

Each record's manifest says to which version of which experiment it belongs, and has a digest of
each setting that decided it. Settings at their defaults are left out, so that a later trialflow
with more keys finds the same digests.
"""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from trialflow.operations.digests import digest
from trialflow.operations.sessions.sources import Source
from trialflow.records import layout, runs
from trialflow.records.files import sha256
from trialflow.records.manifest import read_manifest, verify
from trialflow.specs.behaviour.plan import BehaviourPlan
from trialflow.specs.cognitive.train import TrainPlan
from trialflow.specs.cognitive.trials import TrialsPlan
from trialflow.specs.cognitive.written import WrittenTask
from trialflow.specs.experiments import FROZEN_STATES, Description, has_risen
from trialflow.specs.faults import Fault, InvalidInput, invalid
from trialflow.specs.files.bundle import MANIFEST, Bundle
from trialflow.specs.files.experiment import Experiment, OwnPlan
from trialflow.specs.parts import Part
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.resolution import ResolvedTarget
from trialflow.specs.schema import changed_data
from trialflow.specs.targets import ModelReference
from trialflow.specs.values import thaw
from trialflow.workflow.recorded_settings import recorded_differences

_JOURNALS = "the journals"


def settings_of(
    plan: ResolvedPlan | OwnPlan, experiment: Experiment, sessions: Iterable[Source]
) -> dict[str, str]:
    """The digest of all that the user has chosen for an operation, by where it stands."""
    chosen: dict[str, Any] = {"its own keys": changed_data(plan.section)}
    targets: Iterable[ResolvedTarget] = ()
    match plan:
        case ResolvedPlan():
            targets = plan.targets.values()
        case TrialsPlan() | TrainPlan():
            tasks = plan.tasks if isinstance(plan, TrainPlan) else [plan]
            written = {task.request.name: task.request.written for task in tasks}
            chosen |= {f"tasks.{k}": _written(task) for k, task in written.items() if task}
        case BehaviourPlan():
            targets = plan.conditions
            chosen |= _behaviour_settings(plan, experiment)
            own = (each for each in sessions if each.subject in plan.subjects)
            chosen[_JOURNALS] = [file["sha256"] for each in own for file in each.journals]
    chosen |= {f"conditions.{target.id}": _condition(target) for target in targets}
    chosen |= {"execution.dtype": experiment.execution.dtype} if targets else {}
    return {place: digest(data) for place, data in chosen.items()}


def _written(task: WrittenTask) -> list[Any]:
    return [changed_data(task), [*task.inputs], [*task.outputs]]  # their order matters


def _behaviour_settings(plan: BehaviourPlan, experiment: Experiment) -> dict[str, Any]:
    maze = experiment.maze
    schedules = {subject: maze.schedules[subject] for subject in plan.subjects}
    used = {name for schedule in schedules.values() for name in schedule}
    used |= {each.name for own in plan.animals.values() for each in own if each.name}
    paths = {"visits": {"__all__": {"files"}}, "groups": {"files"}}
    return {
        "its own keys": changed_data(plan.section, without=paths),
        "the visit files": [sha256(path) for path, _ in plan.files],
        "the subjects' groups": dict(plan.groups),
        "schedule": schedules,
        **{f"protocols.{name}": changed_data(maze.protocols[name]) for name in sorted(used)},
    }


def _condition(target: ResolvedTarget) -> dict[str, Any]:
    def changed(part: Part, values: Mapping[str, Any]) -> dict[str, Any]:
        fields = part.options.__dataclass_fields__
        return {key: thaw(x) for key, x in values.items() if x != fields[key].default}

    written, composition = target.to_spec(), target.composition
    # A stored model is pinned by its checksums, wherever it is. So is that which a search starts
    # from, among the search's own keys.
    is_stored = isinstance(written.model, ModelReference)
    without = {"model": {"path" if is_stored else "earlier_training"}}
    data: dict[str, Any] = changed_data(written, without=without)
    data["composition"] |= {
        "parameters": changed(composition.node, written.composition.parameters),
        "task_options": changed(composition.task, written.composition.task_options),
    }
    return data


def guard(
    description: Description,
    folder: Path,
    settings: Mapping[str, Mapping[str, str]],
    plans: Mapping[str, ResolvedPlan | OwnPlan],
) -> dict[str, dict[str, Any]]:
    """The manifest of each record that must be kept. A change to one's `settings` is refused."""
    kept, faults = {}, []
    for name, own in settings.items():
        if not (made := _made_by(folder / name)):
            continue
        states = {description.evidence_state, made["evidence_state"]}
        if states.isdisjoint(FROZEN_STATES) or has_risen(description.version, made["version"]):
            continue
        places = own.keys() | made["settings"].keys()
        places -= {_JOURNALS} if made["awaits_sessions"] else set()
        if changed := sorted(p for p in places if own.get(p) != made["settings"].get(p)):
            message = (
                f"{folder / name} is frozen at version {made['version']}, and there is a change "
                f"in {' and '.join(changed)}; undo it, or raise `version`"
            )
            if values := recorded_differences(folder / name, plans[name]):
                message += f". To keep the record, write what it was made with: {'; '.join(values)}"
            faults.append(Fault(("operations", name), message))
        elif description.version != made["version"]:
            message = f"is below {made['version']}, at which {folder / name} is frozen; raise it"
            faults.append(Fault(("version",), message))
        elif not made["awaits_sessions"]:
            kept[name] = _whole(folder / name)
    if faults:
        raise InvalidInput(faults)
    return kept


def _made_by(record: Path) -> Mapping[str, Any] | None:
    is_sealed = (record / layout.MANIFEST).exists()
    try:
        return read_manifest(record).get("experiment") if is_sealed else None
    except InvalidInput:
        return None


def _whole(record: Path) -> dict[str, Any]:
    try:
        return verify(record, allow_extra_files=True)
    except InvalidInput as error:
        cause = error.faults[0].message.partition(";")[0]
        raise invalid(
            f"{record} is frozen, and {cause}; restore it, or move the record away to make it anew"
        ) from None


def guard_bundle(bundle: Bundle, earlier_runs: Iterable[Path]) -> None:
    """Refuse a bundle whose version has been run with other plans while it was frozen."""
    version = bundle.experiment.version
    for run in (run for run in earlier_runs if (run / layout.DONE).is_file()):
        if runs.read_run(run)["evidence_state"] not in FROZEN_STATES:
            continue
        then = [path.read_bytes() for path in sorted(run.glob(f"{runs.PROTOCOL}/*/*.toml"))]
        now = [content for name, content in sorted(bundle.files.items()) if name != MANIFEST]
        if [*map(_parsed, then)] != [*map(_parsed, now)]:
            raise invalid(
                f"version {version} was frozen when {run} ran, and its plans have changed since; "
                "undo that, or raise `version`"
            )


def _parsed(plan: bytes) -> dict[str, Any]:
    return tomllib.loads(plan.decode("utf-8-sig"))
