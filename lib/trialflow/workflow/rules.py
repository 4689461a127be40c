"""What the Snakefile and its rules call.

Only `prepare` reads the user's file. Rules and jobs read the specs that it freezes, so editing the
file cannot change a job that is already queued.
"""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from trialflow.operations.digests import canonical
from trialflow.records import layout
from trialflow.records.files import write_atomically
from trialflow.specs.faults import InvalidInput, invalid
from trialflow.specs.files.experiment import SESSIONS, SIMULATED_SESSIONS
from trialflow.workflow import unfinished
from trialflow.workflow.job import Job
from trialflow.workflow.locations import JOB_SCRIPT, REQUEST_VARIABLE, Workspace, default_config
from trialflow.workflow.planning import core_seconds, plan_jobs
from trialflow.workflow.progress import duration
from trialflow.workflow.receipts import holds
from trialflow.workflow.study import Study, load_study

RUN_JOB = [sys.executable, str(JOB_SCRIPT)]
COMMAND = (
    "{jobs.RUN_JOB:q} {rule} {wildcards.job} {threads} {wildcards.folder:q} 2>&1 | tee {log:q} >&2"
)
"""Every rule's shell command. Progress and errors go to both the terminal and the log."""

SCRATCH_LIFETIME_SECONDS = 24 * 3_600

_PATTERNS = Workspace(Path("{folder}"))
_held_locks: list[BaseFileLock] = []


def prepare(files: Sequence[Path], overrides: Mapping[str, Any], dry_run: bool) -> list[str]:
    """Check the experiment, freeze its jobs' specs, and return the receipts to be made."""
    try:
        study = _requested_study(files, overrides)
        jobs = plan_jobs(study)
        if not dry_run:
            _lock(study.workspace)
            _sweep_scratch(study.workspace)
        pending = [job for job in jobs if not _freeze(job, study.workspace)]
        if not dry_run:
            _leave_notes(study, pending)
    except InvalidInput as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"Cannot write the results: {error}. Free some space, or run in another folder.")
    for warning in (*study.warnings, *_orphans(study)):
        print(f"Warning: {warning}", file=sys.stderr)
    if pending:
        estimate = f"about {duration(core_seconds(pending))} on one core"
        print(f"{len(pending)} of {len(jobs)} jobs to run: {estimate}.", file=sys.stderr)
    return [str(study.workspace.receipt(job.stage, job.name)) for job in jobs]


def _requested_study(files: Sequence[Path], overrides: Mapping[str, Any]) -> Study:
    if "subject" in overrides:
        raise invalid("to run a session, name the rule first: acquire --config subject=NAME")
    if overrides:
        raise invalid(f"--config cannot set {', '.join(overrides)}; edit the experiment file")
    if len(files) > 1:
        raise invalid("give --configfile one file; experiments are not merged")
    if request := json.loads(os.environ.get(REQUEST_VARIABLE, "null")):
        if "resume" in request:
            return unfinished.unfinished_study(Path(request["resume"]))
        return load_study(Path(request["file"]), Path(request["root"]), request["record"])
    return load_study(files[0] if files else default_config())


def _leave_notes(study: Study, pending: list[Job]) -> None:
    """For the jobs, which plugins to load; for `resume`, which searches are unfinished."""
    workspace = study.workspace
    plugins = [str(path.absolute()) for path in study.part_plugins]
    if plugins or workspace.plugins.exists():
        write_atomically(workspace.plugins, canonical(plugins))
    unpublished = {job.settings["record"] for job in pending if job.stage == "publish_record"}
    for operation in study.operations:
        if operation.plan.operation == "evolve" and operation.record in unpublished:
            unfinished.mark(study, operation)
        else:
            workspace.unfinished(operation.record).unlink(missing_ok=True)


def _orphans(study: Study) -> Iterator[str]:
    if study.maze:  # only a whole experiment file has one
        current = {operation.record for operation in study.operations}
        for manifest in sorted(study.workspace.folder.glob(f"*/{layout.MANIFEST}")):
            if manifest.parent.name not in current:
                yield f"{manifest.parent} is from an operation that the file no longer has."
        sessions = {study.workspace.folder / source.record for source in study.sessions}
        for kind in (SESSIONS, SIMULATED_SESSIONS):
            found = study.workspace.folder.glob(f"{kind}/*/*/{layout.MANIFEST}")
            if old := sorted({manifest.parent for manifest in found} - sessions):
                more = f", and {len(old) - 1} more like it," * (len(old) > 1)
                yield f"{old[0]}{more} is of a session that has no journal, or is not in the file."


def _lock(workspace: Workspace) -> None:
    """Hold the results until this process ends. Unlike Snakemake's lock, it dies with its owner."""
    workspace.jobs.mkdir(parents=True, exist_ok=True)
    lock = FileLock(workspace.jobs / "lock", is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another run in {workspace.folder} to end.", file=sys.stderr, flush=True)
        lock.acquire()
    _held_locks.append(lock)


def _sweep_scratch(workspace: Workspace) -> None:
    """Remove what killed jobs left, sparing what one that outlived its Snakemake may still use."""
    for leftover in workspace.scratch.glob("*"):
        if time.time() - leftover.stat().st_mtime > SCRATCH_LIFETIME_SECONDS:
            shutil.rmtree(leftover, ignore_errors=True)


def _freeze(job: Job, workspace: Workspace) -> bool:
    """Write a job's spec and void its receipt if need be. Returns whether the job is done."""
    spec, content = workspace.spec(job.stage, job.name), canonical(job.spec)
    if not spec.is_file() or spec.read_bytes() != content:
        write_atomically(spec, content)
    receipt = workspace.receipt(job.stage, job.name)
    if holds(receipt, workspace.folder):
        return True
    receipt.unlink(missing_ok=True)
    return False


def receipt(stage: str) -> str:
    return str(_PATTERNS.receipt(stage, "{job}"))


def log(stage: str) -> str:
    return str(_PATTERNS.log(stage, "{job}"))


def _spec(stage: str, wildcards: Any) -> Any:
    return json.loads(Workspace(Path(wildcards.folder)).spec(stage, wildcards.job).read_bytes())


def needs(stage: str) -> Callable[[Any], list[str]]:
    """A rule's input: the receipts of the jobs that this one needs."""
    return lambda wildcards: [
        str(Workspace(Path(wildcards.folder)).receipt(*need))
        for need in _spec(stage, wildcards)["needs"]
    ]


def threads(stage: str) -> Callable[[Any], int]:
    return lambda wildcards: _spec(stage, wildcards)["threads"]
