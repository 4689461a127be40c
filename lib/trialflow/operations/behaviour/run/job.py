"""Analyse the subjects of one job."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from trialflow.jobs.job import RunningJob
from trialflow.jobs.progress import Progress
from trialflow.operations.behaviour.attached_visits import VISITS
from trialflow.operations.behaviour.run.histories import (
    History,
    from_file,
    from_journals,
    from_model,
)
from trialflow.operations.behaviour.run.rescoring import ControlCache
from trialflow.operations.behaviour.run.subjects import SubjectAnalysis
from trialflow.operations.behaviour.spec.section import BehaviourSection
from trialflow.operations.behaviour.tables.columns import COLUMNS, WARNINGS
from trialflow.operations.cohorts.parts import Part, joined
from trialflow.operations.simulation.run import workload_of
from trialflow.records.files import building, files_in
from trialflow.records.tables import parquet_bytes
from trialflow.specs.schema import parse


def analyse(
    histories: Iterable[History],
    settings: Mapping[str, Any],
    plugins: list[Path],
    folder: Path,
    on_subject: Callable[[], None],
) -> None:
    """Analyse the histories, and write their part of each table into `folder`."""
    section, warnings = parse(BehaviourSection, settings), []
    parts: dict[str, list[Part]] = defaultdict(list)
    with threadpool_limits(1):
        controls = ControlCache(plugins)
        for history in histories:
            analysis = SubjectAnalysis(history, section, controls)
            for name, own in analysis.parts.items():
                parts[name] += own
            warnings += analysis.warnings
            on_subject()
    for name, columns in COLUMNS.items():
        table = joined(parts[name], columns)
        (folder / f"{name}.parquet").write_bytes(parquet_bytes(table))
    (folder / WARNINGS).write_text(json.dumps(warnings), "utf-8")


def analyse_behaviour(job: RunningJob) -> list[Path]:
    """Analyse the job's subjects, and return the tables that it has written of them."""
    workspace, items = job.workspace, job.settings["subjects"]

    def read(position: int, item: dict[str, Any]) -> Iterable[History]:
        if item["kind"] == "model":
            return from_model(item, workload_of(job, item), workspace.chunks)
        if item["kind"] == "journals":
            return from_journals(item, workspace.folder, job.inputs("simulate_sessions"))
        visits = pd.read_parquet(job.attachment(VISITS), filters=[("subject", "==", position)])
        return [from_file(item, visits)]

    total = sum(len(range(*item.get("trials", [1]))) for item in items)
    progress = Progress("behaviour", total, unit="subjects")
    plugins = [workspace.folder / path for path in job.settings["plugins"]]
    with building(job.output, workspace.scratch) as new:
        subjects = (
            history for position, item in enumerate(items) for history in read(position, item)
        )
        analyse(subjects, job.settings["section"], plugins, new, progress.advance)
    return files_in(job.output)
