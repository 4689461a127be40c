"""Check a `behaviour` operation against its file's protocols, subjects and conditions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from trialflow.sequence import SequenceControl
from trialflow.specs.behaviour import cells
from trialflow.specs.behaviour.plan import Absence, BehaviourPlan, FileSession
from trialflow.specs.behaviour.repeats import settle
from trialflow.specs.behaviour.section import (
    ALL,
    EVERY_SESSION,
    NO_RULE,
    BehaviourSection,
    TableFiles,
    session_span,
)
from trialflow.specs.behaviour.tables import find_files, read_table
from trialflow.specs.behaviour.visits import MAX_VISITS, Readings, Sitting
from trialflow.specs.catalogue.behaviour import MAZE
from trialflow.specs.faults import Faults, InvalidInput, unknown
from trialflow.specs.files.conditions import Conditions
from trialflow.specs.files.documents import Document
from trialflow.specs.maze.controls import find_control
from trialflow.specs.maze.protocols import MAX_ARMS, Protocol, build_control
from trialflow.specs.maze.study import MazeStudy
from trialflow.specs.maze.subjects import MAX_SESSIONS
from trialflow.specs.resolution import ResolvedTarget
from trialflow.specs.user_code import users_imports

MAX_SUBJECTS = 5_000


@dataclass
class BehaviourCheck:
    maze: MazeStudy
    conditions: Conditions
    document: Document
    folder: Path
    _controls: dict[Protocol, SequenceControl] = field(default_factory=dict)

    def plan(self, id: str, section: BehaviourSection) -> BehaviourPlan | None:
        at, outer = ("operations", id, "behaviour"), self.document.faults
        self.conditions.used.update(section.conditions)
        if outer.has(*at) or outer.has("protocols"):  # reading would only find false faults
            return None
        with outer.within(*at) as faults, users_imports():
            plan = self._plan(id, section, faults)
        return None if outer.has(*at) else plan

    def _plan(self, id: str, section: BehaviourSection, faults: Faults) -> BehaviourPlan:
        subjects, models = self._subjects(section, faults), [*self._models(section, faults)]
        readings = self._readings(section, faults)
        numbered = {}
        with faults.under("visits"):
            numbered = {name: _numbered(own) for name, own in readings.subjects.items()}
        for name in sorted(numbered.keys() & {*subjects}):
            faults.add(f"{name} is in the files and on the rig; rename it in one", "subjects")
        if not (section.visits or subjects or section.conditions):
            faults.add("has nothing to analyse; give it `visits`, `subjects` or `conditions`")
        if len(numbered) + sum(each.evaluation.n_trials for each in models) > MAX_SUBJECTS:
            faults.add(f"has more than {MAX_SUBJECTS:,} subjects, model trials included; use fewer")
        excluded = {} if faults.has() else self._exclusions(section, numbered, subjects, faults)
        plan = BehaviourPlan(
            id, section, {}, subjects, tuple(models), {}, excluded, (), tuple(readings.files), ()
        )
        animals: dict[str, tuple[FileSession, ...]] = {}
        with faults.under("visits"):
            for name, own in numbered.items() if not faults.has() else ():
                kept = {n: sitting for n, sitting in own.items() if not plan.exclusion(name, n)}
                animals[name] = tuple(self._ruled(section, *each) for each in kept.items())
        animals, layout_warnings = settle(animals, self._controls, section.doors)
        groups, ungrouped = self._groups(section, readings, [*numbered, *subjects], faults)
        return replace(
            plan,
            animals={name: own for name, own in animals.items() if own},
            groups=groups,
            absences=tuple(each for pair in numbered.items() for each in _absences(plan, *pair)),
            warnings=(
                *readings.warnings,
                *layout_warnings,
                *ungrouped,
                *(w for t in models for w in t.model_warnings()),
            ),
        )

    def _subjects(self, section: BehaviourSection, faults: Faults) -> tuple[str, ...]:
        known = self.maze.subjects
        if section.subjects == (ALL,) or (section.subjects is None and not section.visits):
            return tuple(name for name in known if self.maze.schedules.get(name))
        for position, name in enumerate(section.subjects or ()):
            if name not in known and not self.document.faults.has("subjects"):
                faults.add(unknown("subject", name, known), "subjects", position)
        return tuple(dict.fromkeys(section.subjects or ()))

    def _models(self, section: BehaviourSection, faults: Faults) -> Iterator[ResolvedTarget]:
        faults.add_repeats(section.conditions, "conditions")
        for position, name in enumerate(section.conditions):
            at, target = ("conditions", position), self.conditions.resolved.get(name)
            if name not in self.conditions.names:
                faults.add(unknown("condition", name, self.conditions.names), *at)
            elif target and target.composition.task.key != MAZE:
                faults.add(
                    f"{name!r} does {target.composition.task.key}; give it the task {MAZE}", *at
                )
            elif target and target.n_replicates:
                faults.add(f"{name!r} has `replicate: all`; name one replicate", *at)
            elif target and target.evaluation.n_trials * target.horizon > MAX_VISITS:
                faults.add(f"{name!r} makes more than {MAX_VISITS:,} visits; use fewer blocks", *at)
            elif target:
                yield target

    def _readings(self, section: BehaviourSection, faults: Faults) -> Readings:
        readings, known = Readings(), [*self.maze.protocols, NO_RULE]
        own = [(("visits", n, "protocol"), each.protocol) for n, each in enumerate(section.visits)]
        for place, rules in [(("protocol",), section.protocol), *own]:
            for name in (name for name in rules.values() if name not in known):
                faults.add(unknown("protocol", name, known), *place)
        is_open = any(not (section.protocol or each.protocol) for each in section.visits)
        if is_open and len(self.maze.protocols) != 1:
            faults.add("is required by `visits`; name one of the file's `protocols`", "protocol")
        for position, keys in enumerate(section.visits):
            with faults.under("visits", position):
                readings.read(keys, self.folder)
        return readings

    def _ruled(self, section: BehaviourSection, number: int, sitting: Sitting) -> FileSession:
        rules = sitting.keys.protocol or section.protocol
        rules = rules or {EVERY_SESSION: next(iter(self.maze.protocols))}
        name = next((name for span, name in rules.items() if number in session_span(span)), None)
        if name is None:
            raise sitting.fault(f"session {number} has no `protocol`; give it one, or {NO_RULE}")
        if name not in self.maze.protocols or sitting.sequence == ():
            _check_arms(sitting, MAX_ARMS)
            return FileSession(number, sitting, None, None)
        protocol = self.maze.protocols[name]
        if sitting.sequence:
            protocol = replace(protocol, sequence=sitting.sequence, random_sequence=None)
        if protocol.random_sequence:
            raise sitting.fault(f"{name} has a random sequence; say which with `sequence_from`")
        if protocol not in self._controls:
            try:
                cls, _ = find_control(protocol.control, self.maze.plugins)
                self._controls[protocol] = build_control(protocol, cls)
            except InvalidInput as error:
                raise sitting.fault(
                    f"its rule does not fit {name}: {error.faults[0].message}"
                ) from None
        _check_arms(sitting, self._controls[protocol].total_arms)
        return FileSession(number, sitting, name, protocol)

    def _exclusions(
        self,
        section: BehaviourSection,
        numbered: Mapping[str, Mapping[int, Sitting]],
        subjects: tuple[str, ...],
        faults: Faults,
    ) -> dict[tuple[str, int | None], str]:
        known = {name: {s.label: n for n, s in own.items()} for name, own in numbered.items()}
        for name in subjects:
            known[name] = {str(n): n for n in range(1, len(self.maze.schedules.get(name, ())) + 1)}
        excluded: dict[tuple[str, int | None], str] = {}
        for key, reason in section.exclude.items():
            subject, _, label = (key, "", "") if key in known else key.partition("/")
            subject, number = cells.name(subject.strip()), cells.whole(label)
            label = label.strip() if number is None else str(number)
            if subject not in known:
                faults.add(unknown("subject", subject, known), "exclude", key)
            elif label and label not in known[subject]:
                faults.add(
                    f"{subject} has no session {label}; correct it, or remove it", "exclude", key
                )
            else:
                excluded[subject, known[subject].get(label)] = reason
        return excluded

    def _groups(
        self, section: BehaviourSection, readings: Readings, names: list[str], faults: Faults
    ) -> tuple[dict[str, str], list[str]]:
        """Each subject's group, and a warning of those that lack one where others have."""
        with faults.under("groups"):
            for name, subject in self.maze.subjects.items():
                readings.set_group(name, subject.group or "")
            if section.groups:
                _read_groups(section.groups, self.folder, readings)
        groups = {name: readings.groups[name] for name in names if name in readings.groups}
        spellings: dict[str, str] = {}
        for group in groups.values():
            if (other := spellings.setdefault(group.casefold(), group)) != group:
                faults.add(f"{other!r} and {group!r} differ only in letter case; use one", "groups")
        lacking = [name for name in names if name not in groups and (groups or section.groups)]
        listed = ", ".join(lacking[:10]) + f" and {len(lacking) - 10} more" * (len(lacking) > 10)
        return groups, [f"No group is given for {listed}, so no comparison has them."] * bool(
            lacking
        )


def _read_groups(keys: TableFiles, folder: Path, readings: Readings) -> None:
    for path, _ in find_files(keys.files, folder):
        table = read_table(path, keys, "group")
        at = table.ours(keys, ("subject", "group"))
        for key in {"subject", "group"} - at.keys():
            at[key] = table.require(key, "name it in `columns`")
        for number, row in table.rows:
            try:
                readings.set_group(cells.name(row[at["subject"]]), cells.name(row[at["group"]]))
            except InvalidInput as error:
                raise table.fault(str(error), number) from None


def _numbered(sessions: Mapping[str, Sitting]) -> dict[int, Sitting]:
    """Numbers keep their own order, and so do ISO dates. Other labels count from 1 as they come."""
    others = [label for label in sessions if cells.whole(label) is None]
    if not others:
        return dict(sorted((int(label), sitting) for label, sitting in sessions.items()))
    odd = sessions[others[0]]
    if len(others) < len(sessions):
        raise odd.fault(f"session is {others[0]!r}, where others are numbers; number them all")
    is_dated = all(re.match(r"\d{4}-\d\d-\d\d", label) for label in sessions)
    by_path = len({each.path for each in sessions.values()}) > 1
    if by_path and not is_dated and len(re.findall(r"\d+", others[0])) > 2:
        raise odd.fault(
            f"the order of sessions such as {others[0]!r} is not known; write 2026-01-31, or "
            "number them"
        )
    return dict(
        enumerate((sessions[label] for label in (sorted(sessions) if is_dated else sessions)), 1)
    )


def _check_arms(sitting: Sitting, total: int) -> None:
    first = sitting.keys.first_arm
    for position, arm in enumerate(sitting.arms):
        if not 1 <= arm <= total:
            remedy = "remove `first_arm`" if not first else "leave such rows out with `keep`"
            raise sitting.fault(
                f"arm {arm - 1 + first} is outside the maze, whose arms are {first} to "
                f"{total - 1 + first}; correct the protocol's `total_arms`, or {remedy}",
                position,
            )


def _absences(
    plan: BehaviourPlan, subject: str, sessions: Mapping[int, Sitting]
) -> Iterator[Absence]:
    """Numbers that are far apart are not a count, but such things as dates."""
    is_count = max(sessions) - min(sessions) <= MAX_SESSIONS and max(sessions) < 10_000
    for number in range(min(sessions), max(sessions) + 1) if is_count else sessions:
        if number not in sessions:
            yield Absence(subject, number, "missing", "no row is of this session")
        elif reason := plan.exclusion(subject, number):
            yield Absence(subject, number, "excluded", reason)
