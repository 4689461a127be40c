"""Plan the jobs of a `behaviour` operation. Visits from files are frozen into their specs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from trialflow.operations.binding import pending_in
from trialflow.operations.digests import code_digest
from trialflow.operations.workloads import Workload
from trialflow.records.files import sha256
from trialflow.rig.journal.entries import ANIMAL, SIMULATED_RIG
from trialflow.specs.behaviour.layout import Layout
from trialflow.specs.behaviour.plan import Absence, BehaviourPlan
from trialflow.specs.files.plan import target_data
from trialflow.specs.maze.protocols import VISIT_SECONDS, protocol_data
from trialflow.specs.maze.study import MazeStudy
from trialflow.specs.paths import portable, relative, short_path
from trialflow.specs.plans.section import Measures
from trialflow.specs.resolution import ResolvedTarget
from trialflow.specs.schema import to_data
from trialflow.workflow.job import Job, table_cost
from trialflow.workflow.layouts import journal_layouts
from trialflow.workflow.sessions import simulated_animal
from trialflow.workflow.simulations import simulation_job, simulations
from trialflow.workflow.sizing import Sizing
from trialflow.workflow.study import Study

CORE_SECONDS, SUBJECT_SECONDS = 4e-4, 0.15
"""One core's time to analyse a visit, and what each subject takes beside."""

_NO_JOURNAL = "it has no journal yet"
_CODE = (
    "trialflow.analysis.maze",
    "trialflow.analysis.statistics",
    "trialflow.operations.behaviour",
    "trialflow.records",
    "trialflow.rig",
    "trialflow.sequence",
    "trialflow.specs.maze",
)


class _Subjects(NamedTuple):
    item: dict[str, Any]
    seconds: float
    needs: tuple[Job, ...] = ()


def behaviour_jobs(
    plan: BehaviourPlan, selections: Mapping[str, Job], study: Study, sizing: Sizing
) -> list[Job]:
    """Each comes after those that it needs, and the one that gathers the tables is last."""
    maze = study.maze
    assert maze is not None
    layouts, warnings = journal_layouts(plan, study)
    parts = [*_from_files(plan, maze), *_from_journals(plan, study, maze, layouts)]
    for target in plan.conditions:
        parts += _from_model(target, selections, sizing)
    section, code = plan.request_data()["behaviour"], code_digest(_CODE)
    shared = {
        "section": {key: section[key] for key in ("strategies", "chance", "criterion", "seed")},
        "plugins": [relative(path, study.workspace.folder) for path in maze.plugins],
        "controls": [sha256(path) for path in maze.control_files],
        "code": code,
    }
    analyses = [_analysis(bundle, shared) for bundle in _bundles(parts, sizing.job_seconds)]
    settings = {
        "operation": plan.operation,
        "id": plan.id,
        "section": section,
        "dtype": study.execution.dtype if plan.conditions else None,
        "engines": sorted({sizing.numerics([target]).engine for target in plan.conditions}),
        "protocols": {name: protocol_data(each) for name, each in maze.protocols.items()},
        "conditions": [
            target_data(replace(target.to_spec(), model=None)) for target in plan.conditions
        ],
        "absences": [*_absences(plan, study, maze)],
        "files": [_file_row(*each) for each in plan.files],
        "warnings": [*plan.warnings, *warnings],
        "code": code,
    }
    needed = [job for analysis in analyses for job in analysis.needs]
    visits = sum(part.seconds for part in parts) / CORE_SECONDS
    tables = Job("gather_tables", settings, tuple(analyses), table_cost(visits, visits))
    return [*needed, *analyses, tables]


def _bundles(parts: list[_Subjects], job_seconds: float) -> Iterator[list[_Subjects]]:
    bundle: list[_Subjects] = []
    seconds = 0.0
    for part in parts:
        if bundle and seconds + part.seconds > job_seconds:
            yield bundle
            bundle, seconds = [], 0.0
        bundle.append(part)
        seconds += part.seconds
    yield from [bundle] if bundle else []


def _analysis(bundle: list[_Subjects], shared: dict[str, Any]) -> Job:
    needs = {job.name: job for part in bundle for job in part.needs}
    settings = shared | {"subjects": [part.item for part in bundle]}
    seconds = sum(part.seconds for part in bundle)
    cost = table_cost(seconds / CORE_SECONDS, seconds / CORE_SECONDS)._replace(seconds=seconds)
    return Job("analyse_behaviour", settings, tuple(needs.values()), cost)


def _shown(path: Path) -> str:
    return portable(short_path(path))


def _file_row(path: Path, counts: Mapping[str, int]) -> dict[str, Any]:
    kinds = {kind: counts.get(kind, 0) for kind in ("visits", "filtered", "centre", "merged")}
    return {"file": _shown(path), "sha256": sha256(path), "rows": sum(kinds.values())} | kinds


def _joined(values: list[Any]) -> str:
    return " ".join("nan" if value is None else str(value) for value in values)


def _from_files(plan: BehaviourPlan, maze: MazeStudy) -> Iterator[_Subjects]:
    drawn = {name for name, protocol in maze.protocols.items() if protocol.random_sequence}
    for subject, sessions in plan.animals.items():
        rules = [
            *{(each.name, each.protocol, each.layout): None for each in sessions if each.protocol}
        ]
        frozen = [
            {"session": number, "label": own.label, "file": _shown(own.path)}
            | {"rule": rules.index((name, protocol, layout)) if protocol else None}
            | {key: _joined(getattr(own, key)) for key in ("arms", "rewards", "rows")}
            | {"times": "" if own.latest is None else _joined(own.times)}
            for number, own, name, protocol, layout in sessions
        ]
        item: dict[str, Any] = {
            "kind": "file",
            "subject": subject,
            "group": plan.groups.get(subject),
        }
        item |= {
            "sessions": frozen,
            "rules": [
                (name, to_data(each), name in drawn, [*layout]) for name, each, layout in rules
            ],
        }
        visits = sum(len(each.sitting.arms) for each in sessions)
        yield _Subjects(item, SUBJECT_SECONDS + CORE_SECONDS * visits)


def _from_journals(
    plan: BehaviourPlan, study: Study, maze: MazeStudy, layouts: Mapping[tuple[str, int], Layout]
) -> Iterator[_Subjects]:
    for subject in plan.subjects:
        own = [each for each in study.sessions if each.subject == subject]
        if not (own := [each for each in own if not plan.exclusion(subject, each.session)]):
            continue
        sessions = [
            (each.session, each.journals, [*layouts.get((subject, each.session), Layout())])
            for each in own
        ]
        item = {
            "kind": "journals",
            "subject": subject,
            "group": plan.groups.get(subject),
            "sessions": sessions,
        }
        protocols = [maze.protocols[name] for name in maze.schedules[subject]]
        longest = max(
            (p.max_visits or p.max_duration / VISIT_SECONDS for p in protocols), default=250
        )
        is_simulated = not all(each.journals for each in own)
        needs = (simulated_animal(study, maze, subject),) if is_simulated else ()
        yield _Subjects(item, SUBJECT_SECONDS + CORE_SECONDS * longest * len(own), needs)


def _from_model(
    target: ResolvedTarget, selections: Mapping[str, Job], sizing: Sizing
) -> Iterator[_Subjects]:
    measures = Measures(keep=("arm", "session", "success"))
    workload = Workload(target, sizing.numerics([target]), measures)
    pending = pending_in(target)
    selection = selections[pending.operation or ""] if pending else None
    each = SUBJECT_SECONDS + CORE_SECONDS * target.horizon
    step = max(1, int(min(workload.n_trials, sizing.job_seconds / each)))
    sizing.afford(workload.n_trials * each)
    for work in simulations(workload, False, selection, sizing):
        [item], needs = work.items, (*work.needs, simulation_job(work, sizing))
        trials = range(*item["trials"])
        for part in (trials[start : start + step] for start in range(0, len(trials), step)):
            own = {"kind": "model", "condition": target.id, "trials": [part.start, part.stop]}
            yield _Subjects(item | own, each * len(part), needs)


def awaits_sessions(plan: BehaviourPlan, study: Study) -> bool:
    assert study.maze is not None
    return any(absence["note"] == _NO_JOURNAL for absence in _absences(plan, study, study.maze))


def _absences(plan: BehaviourPlan, study: Study, maze: MazeStudy) -> Iterator[dict[str, Any]]:
    absences, present = [*plan.absences], {(each.subject, each.session) for each in study.sessions}
    for subject in plan.subjects:
        ran = {session for name, session in present if name == subject}
        for number in sorted(ran.union(range(1, len(maze.schedules[subject]) + 1))):
            if reason := plan.exclusion(subject, number):
                absences.append(Absence(subject, number, "excluded", reason))
            elif number not in ran:
                absences.append(Absence(subject, number, "missing", _NO_JOURNAL))
    for subject, session, status, reason in absences:
        source = (
            SIMULATED_RIG if subject in plan.subjects and maze.is_simulated(subject) else ANIMAL
        )
        who = {"source": source, "subject": subject, "group": plan.groups.get(subject)}
        yield who | {"session": session, "status": status, "note": reason}
