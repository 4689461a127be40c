"""The maze sections of an experiment file, checked against one another."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from trialflow.sequence import SequenceControl
from trialflow.specs.faults import Faults, InvalidInput, invalid, unknown
from trialflow.specs.files.documents import Document
from trialflow.specs.forms import NOTHING, TEXT, also_takes
from trialflow.specs.maze.controls import find_control
from trialflow.specs.maze.fit import missing_doors, missing_parts
from trialflow.specs.maze.protocols import Protocol, build_control
from trialflow.specs.maze.rigs import HIDDEN_CUT, Rig
from trialflow.specs.maze.study import MazeStudy
from trialflow.specs.maze.subject_table import read_subjects
from trialflow.specs.maze.subjects import MAX_SESSIONS, Lab, Stint, Subject, SubjectName
from trialflow.specs.schema import spec
from trialflow.specs.user_code import users_imports
from trialflow.specs.values import MAY_BE_BLANK, Name, Text

_AnySubject = Annotated[Subject, MAY_BE_BLANK]


@also_takes(TEXT, NOTHING)
def _as_subjects(value: Any) -> object:
    """The path of a table is followed later, once the file's folder is known."""
    if isinstance(value, list):
        raise ValueError("should be names with their details, such as {R1: {group: a}}, or a path")
    return {} if value is None or isinstance(value, str) else value


@also_takes(NOTHING)
def _as_schedule(value: object) -> object:
    return value or []


@spec
class MazeSections:
    protocols: Annotated[dict[Name, Protocol], MAY_BE_BLANK] = Field(default_factory=dict)
    """Each a maze control with its rules for food, doors and stopping, by name."""
    rigs: Annotated[dict[Name, Rig], MAY_BE_BLANK] = Field(default_factory=dict)
    """Each a maze's device and wiring, by name."""
    lab: Annotated[Lab, MAY_BE_BLANK] = Lab()
    """Who runs the animals, for journals and NWB files."""
    subjects: Annotated[dict[SubjectName, _AnySubject], BeforeValidator(_as_subjects)] = Field(
        default_factory=dict
    )
    """The animals by name, or the path of a CSV or TSV file with a `subject` column."""
    schedule: Annotated[tuple[Stint, ...], BeforeValidator(_as_schedule)] = ()
    """Every subject's sessions, which are numbered from 1 through the entries."""
    raw_dir: Text | None = None
    """Where real sessions' journals go; by default `raw/` beside this file, or beside its
    `config/`."""


def _default_raw_dir(file: Path) -> Path:
    """It follows the file, so that a session's number never depends on the working directory."""
    folders = file.resolve().parents
    return next((f.parent for f in folders[:2] if f.name == "config"), folders[0]) / "raw"


class MazeCheck:
    def __init__(
        self, sections: MazeSections, document: Document, file: Path, plugins: Sequence[Path]
    ) -> None:
        self._sections, self._document, self._faults = sections, document, document.faults
        self._file, self._plugins = file, tuple(plugins)
        self._controls: dict[str, SequenceControl] = {}
        self._warnings: list[str] = []

    def study(self, experiment: str) -> MazeStudy:
        """It is sound only if no fault has been added to the document."""
        sections, sources = self._sections, []
        with users_imports() as imported:
            for name, protocol in sections.protocols.items():
                if not self._faults.has("protocols", name):
                    with self._faults.under("protocols", name):
                        sources.append(self._check_protocol(name, protocol))
        self._check_rigs()
        subjects = self._subjects()
        self._check_groups(subjects)
        schedules = self._schedules(subjects)
        for name, schedule in schedules.items():
            subjects[name] = self._with_rig(name, subjects[name], bool(schedule))
        pairs = {(p, subjects[name].rig) for name, each in schedules.items() for p in each}
        for pair in sorted(pairs, key=str):
            self._check_fit(*pair)
        return MazeStudy(
            experiment,
            sections.protocols,
            sections.rigs,
            sections.lab,
            subjects,
            schedules,
            self._raw_dir(),
            self._plugins,
            tuple(sorted({*filter(None, sources), *imported})),
            tuple(self._warnings),
        )

    def _raw_dir(self) -> Path:
        if (text := self._sections.raw_dir) is None:
            return _default_raw_dir(self._file)
        folder = self._file.parent / os.path.expanduser(text)  # noqa: PTH111
        disposable = (Path("results"), _default_raw_dir(self._file).with_name("results"))
        if not text.isprintable():
            message = "holds a control character; write a Windows path in single quotes"
            self._faults.add(message, "raw_dir")
        elif any(folder.resolve().is_relative_to(each.resolve()) for each in disposable):
            self._faults.add("is inside results/, which people delete; choose another", "raw_dir")
        return folder

    def _check_groups(self, subjects: dict[str, Subject]) -> None:
        """An animal in the wrong group would quietly get another's sessions."""
        narrowed = [stint for stint in self._sections.schedule if stint.groups or stint.subjects]
        named = {group for stint in narrowed for group in stint.groups}
        spellings = {group.casefold(): group for group in named}
        for name, subject in subjects.items():
            group = subject.group or ""
            if group not in named and (meant := spellings.get(group.casefold())):
                self._faults.add(
                    f"is {group!r}; did you mean {meant!r}?", "subjects", name, "group"
                )
            elif named and not any(stint.covers(name, subject) for stint in narrowed):
                self._warnings.append(
                    f"{name} is in {f'the group {group}' if group else 'no group'}, so it gets "
                    "only the sessions that are for every subject."
                )

    def _check_protocol(self, name: str, protocol: Protocol) -> Path | None:
        if random := protocol.random_sequence:
            if protocol.sequence:
                raise invalid("cannot stand beside `sequence`; remove one", "random_sequence")
            if random.length > (protocol.total_arms or 0):
                raise invalid("needs `total_arms`, of at least its length", "random_sequence")
        cls, source = find_control(protocol.control, self._plugins)
        self._controls[name] = build_control(protocol.drawn("", 1)[0], cls)
        return source

    def _check_rigs(self) -> None:
        for name, rig in self._sections.rigs.items():
            if not self._faults.has("rigs", name):
                with self._faults.within("rigs", name) as faults:
                    rig.check(faults)
                if rig.hides_cut_doorways:
                    self._warnings.append(f"On rig {name}, {HIDDEN_CUT}.")

    def _subjects(self) -> dict[str, Subject]:
        subjects = dict(self._sections.subjects)
        if isinstance(table := self._document.data.get("subjects"), str):
            faults = Faults()
            try:
                subjects = read_subjects(self._file.parent / table, faults)
            except InvalidInput as error:
                faults.add(f"{table}: {error}")
            for fault in faults:
                self._faults.add_another(fault.message, "subjects")
        seen: dict[str, str] = {}
        for name in subjects:
            if (twin := seen.setdefault(name.casefold(), name)) != name:
                message = f"would share a folder with {twin!r} on Windows and macOS; rename one"
                self._faults.add(message, "subjects", name)
        return subjects

    def _schedules(self, subjects: dict[str, Subject]) -> dict[str, tuple[str, ...]]:
        faults, schedule = self._faults, self._sections.schedule
        known = {
            "subjects": {*subjects},
            "groups": {subject.group for subject in subjects.values() if subject.group},
        }
        protocols = self._document.table("protocols")
        for position, stint in enumerate(schedule):
            if stint.protocol not in protocols:
                message = unknown("protocol", stint.protocol, protocols)
                faults.add(message, "schedule", position, "protocol")
            for key, names in known.items():
                for name in getattr(stint, key):
                    if name not in names and not faults.has("subjects"):
                        faults.add(unknown(key[:-1], name, names), "schedule", position, key)
        if schedule and not subjects and not faults.has("subjects"):
            faults.add("has no animals to run; add `subjects`", "schedule")
        schedules = {}
        for name, subject in subjects.items():
            stints = [stint for stint in schedule if stint.covers(name, subject)]
            if sum(stint.sessions for stint in stints) > MAX_SESSIONS:
                faults.add(f"gives {name} more than {MAX_SESSIONS} sessions; cut it", "schedule")
                stints = []
            elif schedule and not stints:
                self._warnings.append(f"The schedule gives {name} no sessions.")
            schedules[name] = tuple(s.protocol for s in stints for _ in range(s.sessions))
        return schedules

    def _with_rig(self, name: str, subject: Subject, scheduled: bool) -> Subject:
        rigs = self._document.table("rigs")
        if subject.rig is None and len(rigs) == 1 and not self._faults.has("rigs"):
            return replace(subject, rig=next(iter(rigs)))
        if subject.rig is None and scheduled and not self._faults.has("rigs"):
            remedy = f"one of {', '.join(rigs)}" if rigs else "and describe it under `rigs`"
            self._faults.add(f"has sessions, so name its rig, {remedy}", "subjects", name, "rig")
        elif subject.rig is not None and subject.rig not in rigs:
            self._faults.add(unknown("rig", subject.rig, rigs), "subjects", name, "rig")
        return subject

    def _check_fit(self, name: str, rig: str | None) -> None:
        sections = self._sections
        if name not in self._controls or rig not in sections.rigs or self._faults.has("rigs", rig):
            return
        parts = sections.protocols[name], self._controls[name], sections.rigs[rig]
        if needs := missing_parts(*parts):
            self._faults.add_another(f"on rig {rig}, it needs {needs}", "protocols", name)
        elif arms := missing_doors(*parts):
            self._warnings.append(f"Protocol {name} shuts arm {arms}, where rig {rig} has no door.")
