"""Run the jobs that follow the tables: figures, records with their reports, and the overview."""

import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trialflow.records import layout, runs
from trialflow.records.files import building, files_in, link_or_copy, write_atomically
from trialflow.records.manifest import seal
from trialflow.records.provenance import commit_of, provenance
from trialflow.specs.files.experiment import OVERVIEWS
from trialflow.workflow.job import RunningJob
from trialflow.workflow.locations import PREVIOUS, TEMPLATES
from trialflow.workflow.unfinished import is_placeholder

if TYPE_CHECKING:
    from trialflow.records.reading import Record

RECORD, FIELDS = "record", "manifest_fields.json"
"""What a `gather_tables` job leaves: a record without manifest or report, and manifest fields."""


def _unsealed(folder: Path, manifest: dict[str, Any]) -> "Record":
    from trialflow.records.reading import open_record

    return open_record(folder, files_in(folder), manifest)


def draw_figures(job: RunningJob) -> list[Path]:
    from trialflow.report import figures

    kept = job.settings.get("kept")
    record = job.workspace.folder / kept if kept else job.inputs("gather_tables")[0] / RECORD
    with building(job.output, job.workspace.scratch) as new:
        figures.draw_figures(_unsealed(record, {}), new)
    return files_in(job.output)


def publish_record(job: RunningJob) -> list[Path]:
    [tables], workspace, settings = job.inputs("gather_tables"), job.workspace, job.settings
    record = workspace.folder / settings["record"]
    fields = json.loads((tables / FIELDS).read_bytes()) | provenance() | commit_of(Path())
    fields |= settings["fields"] | {"id": settings["record"].removeprefix(f"{runs.OPERATIONS}/")}
    previous = None if is_placeholder(record) else workspace.folder / PREVIOUS
    with building(record, workspace.scratch, previous) as new:
        shutil.copytree(tables / RECORD, new, copy_function=link_or_copy, dirs_exist_ok=True)
        if not (new / layout.REQUEST).exists():
            (new / layout.REQUEST).write_bytes(settings["request"].encode())
        if settings["formats"]:
            _write_reports(job, _unsealed(new, fields))
        seal(new, fields)
    workspace.unfinished(settings["record"]).unlink(missing_ok=True)
    return files_in(record)


def _write_reports(job: RunningJob, record: "Record") -> None:
    from trialflow.report.pages import record_pages

    [figures], experiment = job.inputs("draw_figures"), job.settings["description"]
    pages = record_pages(record, figures, experiment, TEMPLATES, job.settings["formats"])
    for form, page in pages.items():
        write_atomically(record.directory / layout.REPORTS[form], page)


def render_overview(job: RunningJob) -> list[Path]:
    from trialflow.records.reading import read_record
    from trialflow.report.cohort import Cohort
    from trialflow.report.pages import overview_pages

    folder, settings = job.workspace.folder, job.settings
    records = {name: read_record(folder / name) for name in settings["records"]}
    sessions = {name: read_record(folder / name) for name in settings["sessions"]}
    figures, cohort = job.inputs("draw_figures"), Cohort(sessions, settings["scheduled"])
    experiment, formats = settings["description"], settings["formats"]
    pages = overview_pages(records, figures, cohort, experiment, TEMPLATES, formats)
    for form, page in pages.items():
        write_atomically(folder / OVERVIEWS[form], page)
    return [folder / OVERVIEWS[form] for form in pages]
