"""Find the layout of each rig's maze from its journals, as it is found from visit files."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from trialflow.operations.sessions.sources import Source
from trialflow.rig.journal.entries import ANIMAL
from trialflow.rig.journal.reading import parse_session
from trialflow.sequence import SequenceControl
from trialflow.specs.behaviour.layout import Layout, Survey
from trialflow.specs.behaviour.plan import BehaviourPlan
from trialflow.specs.faults import InvalidInput
from trialflow.specs.maze.controls import find_control
from trialflow.specs.maze.protocols import Protocol, build_control
from trialflow.specs.schema import parse
from trialflow.specs.user_code import users_imports
from trialflow.workflow.study import Study


class _Run(NamedTuple):
    source: Source
    rig: str
    name: str
    protocol: Protocol
    arms: list[int]


def journal_layouts(
    plan: BehaviourPlan, study: Study
) -> tuple[dict[tuple[str, int], Layout], list[str]]:
    """The layout of each real session, by subject and number, and warnings about it.

    All the animals that did one protocol on one rig get the same.
    """
    assert study.maze is not None
    surveys: dict[tuple[str, str], Survey] = {}
    controls: dict[Protocol, SequenceControl] = {}
    found = {}
    with users_imports():
        for source, rig, name, protocol, arms in _runs(plan, study):
            with suppress(InvalidInput):  # a control that is gone is reported by the analysis
                if protocol not in controls:
                    cls, _ = find_control(protocol.control, study.maze.plugins)
                    controls[protocol] = build_control(protocol, cls)
                survey = surveys.setdefault((rig, name), Survey(name, plan.section.doors))
                survey.add(source.subject, protocol, controls[protocol], arms)
                survey.add_repeats(arms)
                found[source.subject, source.session] = rig, name
    layouts = {key: survey.layout() for key, survey in surveys.items()}
    warnings = [text for survey in surveys.values() for text in survey.warnings()]
    return {session: layouts[key] for session, key in found.items()}, warnings


def _runs(plan: BehaviourPlan, study: Study) -> Iterator[_Run]:
    for source in study.sessions:
        if source.subject not in plan.subjects or plan.exclusion(source.subject, source.session):
            continue
        files = {}
        for journal in source.journals:
            # The path leads out of the results folder, which need not exist yet.
            path = (study.workspace.folder / journal["path"]).resolve()
            header, *lines = path.read_bytes()[: journal["bytes"]].splitlines() or [b""]
            # Most lines are a sensor's, and planning should be quick.
            files[path.name] = b"\n".join([header, *(n for n in lines if b'"visit"' in n)])
        log = parse_session(files)
        if log.header and log.header.get("source", ANIMAL) == ANIMAL:
            own = log.header["plan"]
            arms = [e["arm"] for e in log.entries if e["type"] == "visit" and e["arm"] > 0]
            protocol = parse(Protocol, own["protocol"])
            yield _Run(source, own["rig_name"], own["protocol_name"], protocol, arms)
