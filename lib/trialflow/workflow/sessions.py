"""The jobs that make the tables of maze sessions."""

from collections.abc import Iterator
from typing import Any

from trialflow.operations.digests import code_digest
from trialflow.operations.sessions.sources import Source
from trialflow.records.files import sha256
from trialflow.specs.maze.nwb import nwb_metadata
from trialflow.specs.maze.protocols import VISIT_SECONDS
from trialflow.specs.maze.study import MazeStudy
from trialflow.specs.paths import relative
from trialflow.specs.schema import to_data
from trialflow.workflow.job import Cost, Job
from trialflow.workflow.study import Study

CORE_SECONDS = 0.003
"""One core's time to simulate a visit, and the 6 s or so of virtual time around it."""

_RIG_CODE = ("trialflow.rig", "trialflow.sequence", "trialflow.specs.maze", "trialflow.specs.seeds")
_TABLE_CODE = (
    "trialflow.analysis.session_score",
    "trialflow.operations.sessions",
    "trialflow.records",
    "trialflow.rig.journal",
    "trialflow.rig.wording",
)


def session_tables(study: Study) -> Iterator[tuple[Source, Job]]:
    """A session's job holds nothing of any other real session, so a new one reruns none."""
    if not (study.maze and study.sessions):
        return
    simulated = {source.subject for source in study.sessions if not source.journals}
    animals = {subject: simulated_animal(study, study.maze, subject) for subject in simulated}
    about = (study.description.question or study.description.title) if study.description else None
    shared: dict[str, Any] = {
        "operation": "session",
        "experiment": study.maze.experiment,
        "code": code_digest(_TABLE_CODE),
    }
    for source in study.sessions:
        own: dict[str, Any] = {
            "subject": source.subject,
            "session": source.session,
            "journals": source.journals,
        }
        own["nwb"] = nwb_metadata(study.maze, source.subject, about)
        needs = () if source.journals else (animals[source.subject],)
        yield source, Job("gather_tables", shared | own, needs)


def simulated_animal(study: Study, maze: MazeStudy, subject: str) -> Job:
    """An animal learns from session to session, so they are all one job."""
    plans = [maze.plan(subject, n + 1) for n in range(len(maze.schedules[subject]))]
    plugins = maze.plugins if maze.control_files else ()
    settings = {
        "plans": [to_data(plan) for plan in plans],
        "plugins": [relative(path, study.workspace.folder) for path in plugins],
        "controls": [sha256(path) for path in maze.control_files],
        "code": code_digest(_RIG_CODE),
    }
    protocols = [plan.protocol for plan in plans]
    visits = sum(
        min(p.max_duration / VISIT_SECONDS, p.max_visits or p.max_duration) for p in protocols
    )
    return Job("simulate_sessions", settings, cost=Cost(visits * CORE_SECONDS, disk=1_500 * visits))
