"""Plan the jobs that follow the tables: figures, records with their reports, and the overview."""

from typing import Any

from trialflow.operations.digests import code_digest, digest
from trialflow.operations.sessions.sources import Source
from trialflow.records.files import files_in, sha256
from trialflow.records.provenance import commit_of
from trialflow.specs.behaviour.plan import BehaviourPlan
from trialflow.specs.files.documents import to_toml
from trialflow.specs.schema import to_data
from trialflow.workflow.behaviour import awaits_sessions
from trialflow.workflow.job import Cost, Job
from trialflow.workflow.locations import TEMPLATES
from trialflow.workflow.study import Operation, Study

PAGE = Cost(seconds=2.0, disk=2e6)
CONDITION_SECONDS = 0.025

_CODE = (
    "trialflow.analysis.session_score",
    "trialflow.analysis.statistics",
    "trialflow.cogtask.plotting",
    "trialflow.operations.behaviour",
    "trialflow.records.session_events",
    "trialflow.report",
    "trialflow.rig.wording",
    "trialflow.specs.catalogue",
)


class Pages:
    """Serves one planning of a study. The overview is asked for last."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._code = {"code": code_digest(_CODE)}
        self._page = {
            "description": study.description and to_data(study.description),
            "templates": digest([sha256(path) for path in files_in(TEMPLATES)]),
        }
        self._commit = commit_of(study.bundle.folder) if study.bundle else {}
        self._shown: list[Job] = []

    def of_operation(self, operation: Operation, tables: Job, code: str) -> list[Job]:
        """`code` is the digest of all that goes into the tables."""
        study, fields = self._study, dict[str, Any](self._commit)
        if study.description and operation.settings:
            plan = operation.plan
            fields["experiment"] = {
                "id": study.description.id,
                "version": study.description.version,
                "evidence_state": study.description.evidence_state,
                "awaits_sessions": isinstance(plan, BehaviourPlan) and awaits_sessions(plan, study),
                "code": code,
                "settings": dict(operation.settings),
            }
        jobs = self._record(operation.record, tables, operation.request, fields)
        self._shown += jobs
        return jobs

    def of_session(self, source: Source, tables: Job) -> list[Job]:
        request = to_toml({"subject": source.subject, "session": source.session})
        jobs = self._record(source.record, tables, request, {})
        self._shown.append(jobs[-1])
        return jobs

    def of_kept(self, record: str) -> list[Job]:
        """The overview needs its figures, which are drawn from the record itself."""
        kept = {"kept": record, "manifest": digest(self._study.kept[record])}
        jobs = [Job("draw_figures", self._code | kept)] if self._study.reports() else []
        self._shown += jobs
        return jobs

    def overview(self) -> list[Job]:
        study, shown = self._study, self._shown
        if not (formats := study.reports()):
            return []
        schedules = study.maze.schedules if study.maze else {}
        contents = {
            "formats": formats,
            "records": [operation.record for operation in study.operations],
            "sessions": [source.record for source in study.sessions],
            "scheduled": {name: len(each) for name, each in schedules.items() if each},
        }
        memory = max((job.cost.memory for job in shown), default=0)
        seconds = len(formats) * PAGE.seconds + CONDITION_SECONDS * len(shown)
        cost = PAGE._replace(seconds=seconds, memory=memory)
        return [Job("render_overview", self._page | self._code | contents, tuple(shown), cost)]

    def _record(self, name: str, tables: Job, request: str, fields: dict[str, Any]) -> list[Job]:
        formats = self._study.reports(name)
        reading = Cost(tables.cost.seconds / 10, memory=tables.cost.memory)
        figures = [Job("draw_figures", self._code, (tables,), reading)] if formats else []
        settings = {"record": name, "request": request, "formats": formats, "fields": fields}
        n = len(formats)
        cost = reading._replace(seconds=n * PAGE.seconds + reading.seconds, disk=n * PAGE.disk)
        return [*figures, Job("publish_record", self._page | settings, (tables, *figures), cost)]
